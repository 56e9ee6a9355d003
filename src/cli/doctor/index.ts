import { loadConfig } from '../../config/index.js';
import { checkPackages } from '../../config/packages.js';
import { warningsOf } from '../../config/warnings.js';
import { type Config, isConversational, type Provider } from '../../core/index.js';
import { probeTargetsOf } from '../../features/probe/probe-targets.js';
import { Credentials } from '../../transport/credentials.js';
import { paint } from '../paint.js';
import { examine, startEngine } from './examine.js';
import { type Finding, findingOf, keyless, notTried, withQuirks } from './finding.js';
import { findQuirks } from './quirks.js';
import { tableOf, verdictOf } from './table.js';

export interface DoctorOptions {
  config?: string;
  /** The time allowed for each request, in milliseconds. */
  timeout: number;
  json?: boolean;
  /** Also finds what each target does not take in an agent's request. */
  deep?: boolean;
}

const AT_ONCE = 4;

type Check = () => Finding | Promise<Finding>;

/** Tries every key on every target, and says what is wrong. Sets the exit status to 1 on a fault. */
export async function doctor(chain: string[], options: DoctorOptions): Promise<void> {
  const { config, env } = await loadConfig({ file: options.config, chain });
  checkPackages(config);
  const keyErrors = await fetchKeys(config);
  const engine = await startEngine(config, env);

  const checks = probeTargetsOf(config).flatMap((probeTarget): Check[] => {
    const { provider, model } = probeTarget.target;
    const keyError = keyErrors.get(provider);
    if (keyError) return [() => keyless(probeTarget, keyError)];
    if (model === '*' || provider.usesCallersKey || !probeTarget.isProbed)
      return [() => notTried(probeTarget)];
    return provider.keys.map((key, place) => async () => {
      const finding = findingOf(probeTarget, key, await examine(engine, probeTarget, key, options.timeout));
      const goesDeep =
        options.deep && place === 0 && !finding.fault && isConversational(probeTarget.endpoint);
      return goesDeep
        ? withQuirks(finding, await findQuirks(engine, probeTarget, key, options.timeout))
        : finding;
    });
  });
  // The doctor keeps under every `max_concurrent`, or a provider might throttle it.
  const caps = [...config.providers.values()].map(({ limits }) => limits?.maxConcurrent ?? AT_ONCE);
  const findings = await runChecks(checks, Math.min(AT_ONCE, ...caps));
  await engine.close();

  const ok = !findings.some(({ fault }) => fault);
  const warnings = warningsOf(config);
  process.exitCode = ok ? 0 : 1;
  if (options.json) return console.log(JSON.stringify({ ok, findings, warnings }, null, 2));
  const notes = warnings.map((warning) => `${paint('yellow', 'Warning:')} ${warning}`);
  console.log([tableOf(findings), notes.join('\n'), verdictOf(findings)].filter(Boolean).join('\n\n'));
}

/** Reads each `key_file`, runs each `key_command` and signs in to each cloud. Returns why, for those that gave no key. */
async function fetchKeys({ providers }: Config): Promise<Map<Provider, string>> {
  const errors = new Map<Provider, string>();
  const fetchFor = async (provider: Provider) => {
    try {
      const credentials = await Credentials.load([provider], { warn() {} });
      const problem = await credentials.problemOf(provider);
      credentials.close();
      if (problem) errors.set(provider, problem);
    } catch (error) {
      errors.set(provider, (error as Error).message);
    }
  };
  await Promise.all([...providers.values()].map(fetchFor));
  return errors;
}

async function runChecks(checks: Check[], atOnce: number): Promise<Finding[]> {
  const findings: Finding[] = [];
  const waiting = checks.entries();
  const work = async () => {
    for (const [index, check] of waiting) findings[index] = await check();
  };
  await Promise.all(Array.from({ length: atOnce }, work));
  return findings;
}
