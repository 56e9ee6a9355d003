import { endpointNamed } from '../../../providers/index.js';
import {
  BadRequest,
  Body,
  type Call,
  digest,
  editPrompt,
  parseJson,
  promptOf,
  type Report,
  type Route,
  textIn,
} from '../../core/index.js';
import { MemorySink } from '../../engine/sink.js';
import type { FeatureHost } from '../feature.js';
import { cacheKey, fingerprintOf } from './key.js';
import type { SingleFlight } from './single-flight.js';
import type { Neighbour, Store } from './store.js';

const DEADLINE_MS = 2000;
// Embedding models may cut a longer text short, and two that began alike would then match.
const MAX_QUESTION = 8000;
const MAX_DIMENSIONS = 8192;
const MAX_NEIGHBOURS = 256;

/** A question's embedding, and the name of the requests that are the same in all else. */
export interface Meaning {
  readonly scope: string;
  readonly vector: Float32Array;
}

/** Embeds the last user message. Undefined if the call cannot be matched by meaning. */
export async function embed(
  host: FeatureHost,
  parent: Call,
  routeName: string,
  flight: SingleFlight,
): Promise<{ report: Report; meaning: Meaning | undefined } | undefined> {
  const question = questionOf(parent);
  const route = host.routeNamed(routeName, 'embeddings');
  if (!question || !route) return undefined;
  const scope = digest(cacheKey(parent, question.rest), fingerprintOf(route));
  const startedAt = host.clock();
  const child: Call = {
    ...parent,
    parent,
    endpoint: endpointNamed('embeddings').endpoint,
    expandedBody: undefined,
    route: impatient(route),
    body: Body.of({ model: routeName, input: question.text }),
    stream: false,
    startedAt,
    deadline: Math.min(parent.deadline, startedAt + DEADLINE_MS),
  };
  const sink = new MemorySink();
  flight.cancel = (refusal) => sink.running?.stop(refusal);
  const report = await host.serve(child, sink);
  const vector = sink.whole && vectorIn(sink.whole.bytes);
  return { report, meaning: vector && { scope, vector } };
}

/** The answered questions that are at least this similar, the nearest first. */
export function nearest(store: Store, { scope, vector }: Meaning, threshold: number) {
  return store
    .neighbours(scope)
    .map(({ key, vector: other }) => ({ key, similarity: similarityOf(vector, other) }))
    .filter(({ similarity }) => similarity >= threshold)
    .sort((a, b) => b.similarity - a.similarity);
}

export function remember(store: Store, { scope, vector }: Meaning, key: string, lifeMs: number): void {
  const others = store.neighbours(scope).filter((neighbour) => neighbour.key !== key);
  const all: Neighbour[] = [{ key, vector }, ...others];
  store.setNeighbours(scope, all.slice(0, MAX_NEIGHBOURS), lifeMs);
}

function questionOf({ endpoint, body }: Call): { text: string; rest: Body } | undefined {
  if (!endpoint.dialect || endpoint.summary(body).hasTools) return undefined;
  try {
    const { turns } = promptOf(endpoint, body);
    const index = turns.findLastIndex(({ role }) => role === 'user');
    const asked = turns[index];
    if (
      !asked ||
      turns.some(({ role }) => role === 'tool') ||
      asked.parts.some(({ kind }) => kind !== 'text')
    )
      return undefined;
    const text = textIn(asked.parts);
    if (text.trim() === '' || text.length > MAX_QUESTION) return undefined;
    const blank = { ...asked, parts: [], native: undefined };
    return {
      text,
      rest: editPrompt(endpoint, body, (prompt) => ({ ...prompt, turns: turns.with(index, blank) })),
    };
  } catch (error) {
    if (error instanceof BadRequest) return undefined;
    throw error;
  }
}

const impatientRoutes = new WeakMap<Route, Route>();

/** The caller is waiting, and a miss costs less than a retry. */
function impatient(route: Route): Route {
  const known = impatientRoutes.get(route) ?? {
    ...route,
    retry: { ...route.retry, attempts: 1, maxWaitMs: 0, patienceMs: 0 },
  };
  impatientRoutes.set(route, known);
  return known;
}

/** At unit length, so that a dot product is a cosine. */
function vectorIn(json: Buffer): Float32Array | undefined {
  const reply = parseJson(json.toString()) as { data?: { embedding?: unknown }[] } | undefined;
  const numbers = reply?.data?.[0]?.embedding;
  if (!Array.isArray(numbers) || numbers.length > MAX_DIMENSIONS) return undefined;
  const length = numbers.every(Number.isFinite) ? Math.hypot(...numbers) : 0;
  return length > 0 ? Float32Array.from(numbers, (number) => number / length) : undefined;
}

function similarityOf(a: Float32Array, b: Float32Array): number {
  if (a.length !== b.length) return Number.NEGATIVE_INFINITY;
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  // Rounded, or a vector would fall short of a threshold of 1 against itself.
  return Math.round(sum * 1e6) / 1e6;
}
