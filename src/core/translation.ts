import type { TargetDialect } from './dialect.js';
import { type Endpoint, promptOf } from './endpoint.js';
import type { Body } from './json/body.js';
import { BadRequest } from './json/bytes.js';
import { lessonOf } from './lessons.js';
import type { PolicyContext } from './policy.js';
import type { DialectName } from './prompt.js';
import type { Target } from './route.js';

/** The dialect to ask a target in: one that its errors taught, else the caller's, else the first that translates. */
export function dialectFor(context: PolicyContext, target: Target): TargetDialect | undefined {
  const { dialects, call } = context;
  const { kind, name, relay, operation } = call.endpoint;
  if (kind === 'account') return relay;
  if (operation && target.provider.quirks.lacksOperations?.includes(operation)) return undefined;
  const spoken = target.dialects;
  if (relay) return spoken.includes(name) ? relay : undefined;
  if (target.provider.usesCallersKey) return spoken.includes(name) ? dialects[name] : undefined;
  const chosen =
    learnedDialect(context, target) ??
    (spoken.includes(name) ? name : spoken.find((other) => dialects[other].translation));
  return chosen && dialects[chosen];
}

/** Whether a target may be asked in this dialect. A caller's own credential never goes with a translation. */
export function mayAskIn(
  { call }: PolicyContext,
  { dialects, provider }: Target,
  dialect: DialectName,
): boolean {
  return dialects.includes(dialect) && (!provider.usesCallersKey || dialect === call.endpoint.name);
}

function learnedDialect(context: PolicyContext, target: Target): DialectName | undefined {
  const learned = lessonOf(context, target, 'dialect');
  return learned && target.dialects.includes(learned) ? learned : undefined;
}

/** What a request would lose in this dialect, in a few words. Nonsense is left for the attempt to report. */
export function lackIn(
  dialect: TargetDialect,
  endpoint: Endpoint,
  body: Body,
  target: Target,
): string | undefined {
  if (dialect.name === endpoint.name) return dialect.lacksInRelay?.(body, target);
  try {
    const prompt = promptOf(endpoint, body);
    return prompt.needs[0] ?? dialect.translation?.lacks(prompt, target);
  } catch (error) {
    if (error instanceof BadRequest) return undefined;
    throw error;
  }
}
