// A connection's latest response, and the whole request that continues it. Histories are joined as bytes.
import { quoted } from '../../../providers/dialects/common/checks.js';
import { kindOfCall, kindOfResult } from '../../../providers/dialects/responses/calls.js';
import { isLookedUp, isOurId, isReasoning } from '../../../providers/dialects/responses/items.js';
import { withoutId } from '../../../providers/dialects/responses/target/relay.js';
import { BadRequest, Body, type JsonObject, objectsIn } from '../../core/index.js';

export interface Remembered {
  readonly id: string;
  /** Its request, with the whole history in it. */
  readonly request: Buffer;
  /** Its output's items, with commas between them. */
  readonly output: Buffer;
  /** The tool calls in its output that wait for the client's results. */
  readonly calls: readonly JsonObject[];
}

export const sizeOf = (latest: Remembered | undefined): number =>
  latest ? latest.request.length + latest.output.length : 0;

export function remembered(request: Buffer, id: string, items: JsonObject[], isStored: boolean): Remembered {
  const output = Buffer.from(JSON.stringify(isStored ? items : selfContained(items))).subarray(1, -1);
  const calls = items.filter(kindOfCall).map(({ type, call_id, name }) => ({ type, call_id, name }));
  return { id, request, output, calls };
}

/** A provider that stored nothing refuses reasoning that is only an id, and the ids of the items that followed it. */
function selfContained(items: JsonObject[]): JsonObject[] {
  const kept = items.filter((item) => !(isReasoning(item) && isLookedUp(item) && !isOurId(item.id)));
  return kept.length === items.length ? items : kept.map((item) => withoutId(item) ?? item);
}

/** A request's input as items, with commas between them. Throws `BadRequest`. */
export function itemsIn(body: Body): Buffer {
  const input = body.view('input');
  if (input && body.hasItems('input')) return input.subarray(1, -1);
  const first = input?.toString('latin1', 0, 1) ?? 'n';
  if (first === '"') return Buffer.from(`{"role":"user","content":${input}}`);
  if (first === '[' || first === 'n') return Buffer.alloc(0);
  throw new BadRequest('"input" must be a string or a list of items.');
}

/** The request with all that came before its input, as a client with no connection would have sent it. */
export function continued(earlier: Remembered, steers: readonly Buffer[], body: Body): Buffer {
  const before = Body.parse(earlier.request);
  // The conversation may have begun from a stored response, which is still needed.
  const stored = before.get('previous_response_id') ?? undefined;
  if (stored === undefined) requireCalls(body, earlier, before);
  const settings = body.with({ input: undefined, previous_response_id: stored }).bytes();
  const stretches = [itemsIn(before), earlier.output, ...steers, itemsIn(body)].filter(
    ({ length }) => length,
  );
  return Buffer.concat([
    settings.subarray(0, settings.lastIndexOf('}')),
    Buffer.from(',"input":['),
    ...stretches.flatMap((items, at) => (at > 0 ? [Buffer.from(','), items] : items)),
    Buffer.from(']}'),
  ]);
}

/** A result with no call shows that the client has another history in mind, and some targets would answer anyway. */
function requireCalls(body: Body, earlier: Remembered, before: Body): void {
  const input = objectsIn(body.get('input'));
  const without = (results: JsonObject[], items: readonly JsonObject[]) => {
    const ids = new Set(items.filter((item) => !kindOfResult(item)).map((item) => item.call_id));
    return results.filter((result) => !ids.has(result.call_id));
  };
  const results = input.filter((item) => kindOfResult(item) && typeof item.call_id === 'string');
  const late = without(results, [...earlier.calls, ...input]);
  if (late.length === 0) return;
  const [orphan] = without(late, objectsIn(before.get('input')));
  if (orphan) throw new BadRequest(`No tool call has the call_id ${quoted(orphan.call_id)}.`);
}
