// What refusals and usage teach about a target, and which later requests each lesson applies to.
import type { Call } from './call.js';
import { callerOf } from './client.js';
import { digest } from './digest.js';
import { isContentField, isLabelField, isLimitField } from './fields.js';
import type { Body } from './json/body.js';
import type { Narrowing } from './plain.js';
import type { PolicyContext } from './policy.js';
import type { DialectName } from './prompt.js';
import type { Target } from './route.js';
import type { Lesson } from './state.js';

/** What can be learned about a target, by topic. */
export interface Lessons {
  /** The model's cap on an answer's tokens, and the name that it wants for that limit. */
  tokenLimit: { outputCap?: number; renamed?: Record<string, string> };
  /** The sampling fields that it refused. */
  dropped: string[];
  window: number;
  /** The tokens that were left of a prompt which its server cut in silence. */
  cutsTo: number;
  /** Reported prompt tokens over estimated ones. */
  tokenRatio: number;
  /** The workarounds that it needed, each as `dialect:name`. */
  workarounds: string[];
  dialect: DialectName;
  /** The simplifications that it needs, as far as they are known. */
  plainForm: Narrowing;
  /** It refused a prefill, and took the same request in words. */
  refusesPrefill: true;
}

export type Topic = keyof Lessons;

/** The changes that `repair_params` makes to a request. */
export type ParamRepairs = Lessons['tokenLimit'] & { dropped?: string[] };

const LESSON_MS = 24 * 3_600_000;
const ID_LENGTH = 24;

/**
 * Names the requests that a refusal of this one says something about: those of the same caller, on the same route,
 * with the same settings. The next turn of a conversation has the same scope. The call's body must not have been
 * released, which holds until the learners have heard of its commit.
 */
export const lessonScope = (call: Call): string => routeScope(call, call.body.derive(settingsOf));

function routeScope(call: Call, settings = ''): string {
  const { route, endpoint } = call;
  const kind = `${route.name} ${endpoint.name} ${endpoint.operation}`;
  return shortDigest(callerOf(call), kind, betasOf(call), settings);
}

/** Names a caller in state that is shared or stored, where its token must not appear. */
export const callerId = (call: Call): string => shortDigest(callerOf(call));

/** A provider states its model's cap outright, so callers share it. It can differ with these three things. */
function modelScope(call: Call): string {
  const { endpoint, body, stream } = call;
  return shortDigest(betasOf(call), String(stream), endpoint.dialect?.effort(body) ?? '');
}

const SCOPES: Record<Topic, (call: Call) => string> = {
  tokenLimit: modelScope,
  // The ratio depends on the kind of text that a caller sends, and not on its settings.
  tokenRatio: callerId,
  // A stream shows a cut only at its end, when its body has been released.
  cutsTo: routeScope,
  dropped: lessonScope,
  window: lessonScope,
  workarounds: lessonScope,
  dialect: lessonScope,
  plainForm: lessonScope,
  refusesPrefill: lessonScope,
};

/** What was learned about a target from requests like this one. It costs nothing while there is no such lesson. */
export function lessonOf<T extends Topic>(
  { state, call, now }: PolicyContext,
  target: Target,
  topic: T,
): Lessons[T] | undefined {
  if (!state.hasLessons(topic, target, now)) return undefined;
  const lesson = state.fact('learned', lessonId(call, target, topic));
  return lesson && lesson.until > now ? (lesson.value as Lessons[T]) : undefined;
}

/** The event that remembers this for a day, for requests like this one. */
export function learn<T extends Topic>(
  { state, call, now }: PolicyContext,
  target: Target,
  topic: T,
  value: Lessons[T],
): Lesson {
  const id = lessonId(call, target, topic);
  const until = Math.max(now + LESSON_MS, (state.fact('learned', id)?.until ?? 0) + 1);
  return { kind: 'learned', id, at: now, until, epoch: 0, caller: callerId(call), value };
}

export function learnedRepairs(context: PolicyContext, target: Target): ParamRepairs | undefined {
  const tokenLimit = lessonOf(context, target, 'tokenLimit');
  const dropped = lessonOf(context, target, 'dropped');
  return dropped ? { ...tokenLimit, dropped } : tokenLimit;
}

const lessonId = (call: Call, target: Target, topic: Topic) => `${topic} ${target.id} ${SCOPES[topic](call)}`;

const shortDigest = (...parts: string[]) => digest(...parts).slice(0, ID_LENGTH);

function betasOf({ headers }: Call): string {
  const names = Object.keys(headers).filter((name) => name.endsWith('-beta'));
  return names.map((name) => `${name}: ${headers[name]}`).join('\n');
}

function settingsOf(body: Body): string {
  const settings = body.names().map((name) => {
    if (name === 'tools') return body.hasItems(name) ? name : '';
    if (isContentField(name) || isLimitField(name)) return name;
    const text = body.raw(name) ?? '';
    // A label differs from one conversation to the next, and only its length can be refused.
    return `${name}=${isLabelField(name) ? text.length : text}`;
  });
  return digest(...settings.sort());
}
