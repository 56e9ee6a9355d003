// The scripted model, served as each vendor would serve it, with faults that a test chooses.
import { Refused } from '../../providers/fakes/fake.js';
import { sendJson, startUpstream } from '../../support/upstream.js';
import { replyTo } from '../task.js';
import { anthropic } from './anthropic.js';
import { chat } from './chat.js';
import { gemini } from './gemini.js';
import { responses } from './responses.js';

export const VENDORS = { anthropic, chat, gemini, responses };

/**
 * Starts a vendor for the current test. `faultIn(reply, conversation)` may give `down`, `overflow`, or where to
 * cut the reply: `text` or `call`. `refusals` keeps its complaints about requests, and `faults` what it did.
 */
export async function startVendor(vendor, faultIn = () => undefined, model = replyTo) {
  const refusals = [];
  const faults = [];
  const upstream = await startUpstream(({ path, headers, body: params }, response) => {
    const refuse = (status, message) => sendJson(response, status, vendor.error(status, message));
    try {
      vendor.check({ path, headers, params });
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      refusals.push(error.message);
      return refuse(400, error.message);
    }
    const conversation = vendor.read(params);
    const reply = model(conversation);
    const fault = faultIn(reply, conversation);
    if (fault) faults.push(fault);
    if (fault === 'down') return refuse(503, 'Overloaded');
    if (fault === 'overflow') return refuse(400, vendor.overflow);

    const whole = vendor.write(reply, params);
    const isStream = params.stream || path.endsWith('alt=sse');
    const events = isStream ? vendor.eventsOf(whole) : [];
    const frames = isStream ? [...events.map(vendor.frame), vendor.trailer ?? ''] : [JSON.stringify(whole)];
    response.writeHead(200, { 'content-type': isStream ? 'text/event-stream' : 'application/json' });
    if (!fault) return response.end(frames.join(''));

    const places = events.flatMap((event, at) => (vendor.carries[fault](event) ? at : []));
    const at = places[Math.floor(places.length / 2)] ?? 0;
    const torn = frames[at].slice(0, frames[at].length / 2);
    response.write(frames.slice(0, at).join('') + torn, () => response.destroy());
  });
  const base_url = upstream.url.replace(/\/v1$/, vendor.basePath);
  return { ...upstream, provider: { ...vendor.provider, base_url, keys: 'test-key' }, refusals, faults };
}
