import { type Call, headerOf, isObject, parseJson, type Report } from '../../core/index.js';

/** `refresh` asks the provider whatever is stored, and stores what it says. */
export type Mode = 'use' | 'refresh' | 'bypass';

const STATEFUL_FIELDS = ['background', 'conversation', 'previous_response_id'];
const CALLERS_TOOLS = new Set<unknown>(['function', 'custom']);
// Inside a JSON string these quotes would be escaped, so an answer's own text cannot match.
const FINISH_REASON = /"finish_reason"\s*:\s*"([^"]+)"/g;
const NATURAL_END = /^(?:stop|tool_calls|function_call|eos|eos_token|end_turn|stop_sequence|tool_use)$/i;
const OUR_OWN_FAULTS = new Set(['proxy_error', 'proxy_overloaded']);

export function modeOf(call: Call): Mode {
  const header = headerOf(call.headers, 'cache-control')?.toLowerCase();
  const directives = header?.split(',').map((directive) => directive.trim()) ?? [];
  if (directives.includes('no-store') || hasEffects(call)) return 'bypass';
  return directives.includes('no-cache') || directives.includes('max-age=0') ? 'refresh' : 'use';
}

/** The call reads or changes something that the provider keeps, or has the provider run a tool. */
function hasEffects({ endpoint, body }: Call): boolean {
  if (endpoint.name !== 'responses') return false;
  if (STATEFUL_FIELDS.some((name) => body.get(name))) return true;
  const tools = body.get('tools');
  return Array.isArray(tools) && tools.some((tool) => !CALLERS_TOOLS.has(tool?.type));
}

/** The model said all it had to say: neither a limit nor a filter cut it short. */
export function ranItsCourse({ endpoint, stream }: Call, answer: Buffer): boolean {
  if (endpoint.name === 'embeddings') return true;
  const text = answer.toString('latin1');
  if (endpoint.name === 'chat')
    return [...text.matchAll(FINISH_REASON)].every(([, reason]) => NATURAL_END.test(reason as string));
  if (stream) return !text.includes('"response.incomplete"');
  const reply = parseJson(text);
  return isObject(reply) && (reply.status ?? 'completed') === 'completed';
}

export function everyTargetFailed({ outcome, refusal }: Report): boolean {
  return outcome === 'failed' && !OUR_OWN_FAULTS.has(refusal?.code ?? '');
}
