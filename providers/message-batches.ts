// Anthropic's SDKs fetch a batch's `results_url` with their own key, which is a key of the proxy's.
import { type HeaderMap, headerOf, isObject, objectsIn, parseJson } from '../src/core/index.js';

/** The paths whose replies are a batch or a list of batches. */
export const BATCH_PATH = /^\/messages\/batches(?:\/[^/]+(?:\/cancel)?)?$/i;

/** A reply with each batch's `results_url` leading back to the proxy. Any other text is returned as it is. */
export function withOwnResultsUrls(text: string, requestHeaders: HeaderMap): string {
  const reply = parseJson(text);
  if (!isObject(reply)) return text;
  const ended = [reply, ...objectsIn(reply.data)].filter((batch) => typeof batch.results_url === 'string');
  for (const batch of ended) {
    const id = encodeURIComponent(String(batch.id));
    batch.results_url = `${originFor(requestHeaders)}/v1/messages/batches/${id}/results`;
  }
  return ended.length > 0 ? JSON.stringify(reply) : text;
}

/**
 * Anthropic's SDKs get a bare path, which they add to their base URL. That is right behind any load balancer,
 * whereas a guess at its scheme could send their key in the clear.
 */
function originFor(headers: HeaderMap): string {
  const first = (name: string) => headerOf(headers, name)?.split(',')[0]?.trim();
  const host = first('x-forwarded-host') ?? first('host');
  if (!host || 'x-stainless-lang' in headers) return '';
  return `${first('x-forwarded-proto') === 'https' ? 'https' : 'http'}://${host}`;
}
