import { loadConfig } from '../../config/index.js';
import { warningsOf } from '../../config/warnings.js';
import { probeTargetsOf } from '../../features/probe/probe-targets.js';
import { paint } from '../paint.js';
import { examine } from './examine.js';
import { type Finding, findingOf, keyless, notTried } from './finding.js';
import { LoneEngine } from './lone-engine.js';
import { tableOf, verdictOf } from './table.js';

export interface DoctorOptions {
  config?: string;
  /** The time allowed for each request, in milliseconds. */
  timeout: number;
  json?: boolean;
}

const AT_ONCE = 4;

type Check = () => Finding | Promise<Finding>;

/** Tries every key on every target, and says what is wrong. Sets the exit status to 1 on a fault. */
export async function doctor(chain: string[], options: DoctorOptions): Promise<void> {
  const { config, env } = await loadConfig({ file: options.config, chain });
  const engine = await LoneEngine.start(config, env, config.providers.values());

  const checks = probeTargetsOf(config).flatMap((probeTarget): Check[] => {
    const { provider, model } = probeTarget.target;
    const keyError = engine.keyErrorOf(provider);
    if (keyError) return [() => keyless(probeTarget, keyError)];
    if (model === '*' || provider.usesCallersKey || !probeTarget.isProbed)
      return [() => notTried(probeTarget)];
    return provider.keys.map(
      (key) => async () =>
        findingOf(probeTarget, key, await examine(engine, probeTarget, key, options.timeout)),
    );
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

async function runChecks(checks: Check[], atOnce: number): Promise<Finding[]> {
  const findings: Finding[] = [];
  const waiting = checks.entries();
  const work = async () => {
    for (const [index, check] of waiting) findings[index] = await check();
  };
  await Promise.all(Array.from({ length: atOnce }, work));
  return findings;
}
