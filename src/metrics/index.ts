import { outcomeOf, type Target } from '../core/index.js';
import type { Feature, Host } from '../feature.js';
import { CellCounter } from './counter.js';

const nameOf = ({ provider, label }: Target) => `${provider.name}/${label}`;

export function metrics({ registry }: Host): Feature {
  const counter = (name: string, help: string, ...labels: string[]) =>
    new CellCounter(registry, name, help, labels);
  const requests = counter('requests_total', "Callers' requests, by how they ended.", 'route', 'outcome');
  const attempts = counter('attempts_total', 'Upstream calls.', 'route', 'provider', 'model', 'result');
  const fallbacks = counter('fallbacks_total', 'Moves to a later target.', 'route', 'from', 'to', 'reason');
  const tokens = counter(
    'tokens_total',
    'Tokens, reported or estimated.',
    'route',
    'provider',
    'model',
    'kind',
  );

  return {
    observer: {
      attemptEnded({ route }, { target, result = 'cancelled', usage }) {
        const labels = [route.name, target.provider.name, target.label];
        attempts.cell(...labels, result).value++;
        if (!usage) return;
        tokens.cell(...labels, 'prompt').value += usage.prompt;
        tokens.cell(...labels, 'completion').value += usage.completion;
      },
      requestEnded(report) {
        const route = report.call.route.name;
        requests.cell(route, report.outcome).value++;
        for (const { from, to, reason } of report.fallbacks)
          fallbacks.cell(route, nameOf(from), nameOf(to), reason).value++;
      },
      turnedAway(_id, refusal) {
        requests.cell('none', outcomeOf(refusal)).value++;
      },
    },
  };
}
