// A scripted model, served as each vendor would serve it, with faults that a test chooses.
import { setTimeout as sleep } from 'node:timers/promises';
import { Refused } from '../../providers/fakes/fake.js';
import { sendJson, startUpstream } from '../../support/upstream.js';
import { anthropic } from './anthropic.js';
import { chat } from './chat.js';
import { gemini } from './gemini.js';
import { responses } from './responses.js';

export const VENDORS = { anthropic, chat, gemini, responses };

/** The fakes count a token for every four characters of a request. */
const tokensIn = (text) => Math.ceil(text.length / 4);

/**
 * Starts a vendor for the current test. `faultIn(reply, conversation)` may give `down`, `overflow`, or
 * `{ at, silentMs }`: at the `start`, in the `text` or in a `call`, the stream is cut, or else silent for that long.
 * It may also give a function of the response and the request's body, which then answers in the vendor's place.
 * A vendor with a `window` refuses a prompt of more tokens.
 * `refusals` keeps its complaints about requests, and `served` each `{ request, seal }` that it answered.
 */
export async function startVendor(vendor, model, faultIn = () => undefined) {
  const refusals = [];
  const served = [];
  const upstream = await startUpstream(async ({ path, headers, text, body: params }, response) => {
    const refuse = (status, message) => sendJson(response, status, vendor.error(status, message));
    try {
      vendor.check({ path, headers, params });
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      refusals.push(error.message);
      return refuse(400, error.message);
    }
    const conversation = vendor.read(params);
    const reply = { calls: [], ...model(conversation) };
    const fault = faultIn(reply, { ...conversation, tokens: tokensIn(text) });
    if (typeof fault === 'function') return fault(response, params);
    if (fault === 'down') return refuse(503, 'Overloaded');
    if (fault === 'overflow') return refuse(400, vendor.overflow);
    if (tokensIn(text) > vendor.window)
      return refuse(400, vendor.overflowOf?.(tokensIn(text), vendor.window) ?? vendor.overflow);

    const whole = vendor.write(reply, params);
    served.push({ request: text, seal: vendor.sealOf?.(whole) });
    const isStream = params.stream || path.endsWith('alt=sse');
    const events = isStream ? vendor.eventsOf(whole) : [];
    const frames = isStream ? [...events.map(vendor.frame), vendor.trailer ?? ''] : [JSON.stringify(whole)];
    const body = frames.join('');
    response.setHeader('content-type', isStream ? 'text/event-stream' : 'application/json');
    if (!fault) return response.end(body);

    const split = fault.at === 'start' ? 0 : placeOf(events.map(vendor.carries[fault.at]), frames);
    if (!fault.silentMs) return response.write(body.slice(0, split), () => response.destroy());
    if (split > 0) response.write(body.slice(0, split));
    await sleep(fault.silentMs);
    response.end(body.slice(split));
  });
  const base_url = upstream.url.replace(/\/v1$/, vendor.basePath);
  return { ...upstream, provider: { ...vendor.provider, base_url, keys: 'test-key' }, refusals, served };
}

/** The middle of a frame that is three quarters through those marked: of two calls, the first is then whole. */
function placeOf(marks, frames) {
  const marked = marks.flatMap((mark, at) => (mark ? at : []));
  const at = marked[Math.floor(marked.length * 0.75)] ?? 0;
  return frames.slice(0, at).join('').length + Math.floor(frames[at].length / 2);
}
