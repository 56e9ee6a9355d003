import {
  BadRequest,
  type Body,
  type Call,
  digest,
  editPrompt,
  mayUseRoute,
  promptOf,
  type Route,
  type SemanticSettings,
  textIn,
} from '../../core/index.js';
import { jsonOf } from '../../engine/sink.js';
import type { FeatureHost } from '../feature.js';
import type { HelperRequests } from './helper-requests.js';
import { Judge } from './judge.js';
import { cacheKey, fingerprintOf } from './key.js';
import { numbersAndSigns } from './numbers-and-signs.js';
import type { Neighbour, Store } from './store.js';

const EMBEDDING_TIMEOUT_MS = 2000;
// Embedding models may cut a longer text short, and two that began alike would then match.
const MAX_QUESTION = 8000;
const MAX_DIMENSIONS = 8192;
const MAX_NEIGHBOURS = 256;

/** A question with its embedding. */
export interface Meaning extends Omit<Neighbour, 'key'> {
  /** Names the requests that are the same in everything but their question, and have its numbers and signs. */
  readonly scope: string;
}

/** The key of an earlier question's answer, and how similar that question is. */
interface Match {
  readonly key: string;
  readonly similarity: number;
}

/** Finds an answered question that means the same. Similarity only finds the candidate, and a model decides. */
export class SemanticIndex {
  private readonly judge = new Judge();

  constructor(
    private readonly host: FeatureHost,
    private readonly store: Store,
  ) {}

  /** `meaning` is absent where a request cannot be matched by meaning, and `match` where there is no hit. */
  async search(
    requests: HelperRequests,
    settings: SemanticSettings,
    isFresh: (key: string) => boolean,
  ): Promise<{ meaning?: Meaning; match?: Match }> {
    const call = requests.parent;
    const embedder = this.routeFor(call, settings.route, 'embeddings');
    const judge = settings.judge === undefined ? call.route : this.routeFor(call, settings.judge, 'chat');
    const meaning = embedder && judge && (await meaningOf(requests, embedder));
    if (!meaning) return {};
    const [nearest] = this.store
      .neighbours(meaning.scope)
      .map(({ key, question, vector }) => ({
        key,
        question,
        similarity: similarityOf(meaning.vector, vector),
      }))
      .filter(({ key, similarity }) => similarity >= settings.threshold && isFresh(key))
      .sort((a, b) => b.similarity - a.similarity);
    if (!nearest) return { meaning };
    const isSame = await this.judge.saysYes(
      requests,
      judge,
      [nearest.question, meaning.question],
      settings.timeout,
    );
    return { meaning, match: isSame ? nearest : undefined };
  }

  /** Notes that the answer to a question is stored under `key`. */
  remember({ scope, question, vector }: Meaning, key: string, lifeMs: number): void {
    const others = this.store.neighbours(scope).filter((neighbour) => neighbour.key !== key);
    this.store.setNeighbours(scope, [{ key, question, vector }, ...others].slice(0, MAX_NEIGHBOURS), lifeMs);
  }

  /** A client's `routes` bound where its prompts go, so a route outside them is not used for its sake. */
  private routeFor({ client }: Call, name: string, endpoint: 'chat' | 'embeddings'): Route | undefined {
    return mayUseRoute(client, name) ? this.host.routeNamed(name, endpoint) : undefined;
  }
}

/** Embeds the last user message. */
async function meaningOf(requests: HelperRequests, route: Route): Promise<Meaning | undefined> {
  const asked = questionOf(requests.parent);
  if (!asked) return undefined;
  const { text: question, rest } = asked;
  const scope = digest(cacheKey(requests.parent, rest), fingerprintOf(route), numbersAndSigns(question));
  const fields = { input: question };
  const reply = await requests.send({
    endpoint: 'embeddings',
    route,
    fields,
    failAfterMs: EMBEDDING_TIMEOUT_MS,
  });
  const vector = reply && vectorIn(jsonOf(reply));
  return vector && { scope, question, vector };
}

/** The last user message, and the request without it. */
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

/** The reply's embedding at unit length, so that a dot product is a cosine. */
function vectorIn(reply: unknown): Float32Array | undefined {
  const numbers = (reply as { data?: { embedding?: unknown }[] } | undefined)?.data?.[0]?.embedding;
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
