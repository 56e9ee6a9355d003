import { describe, expect, it } from 'vitest';
import { unpackSignature } from '../../../../providers/dialects/common/signatures.js';
import { Answer, type AnswerPart, eventsOf, textIn, textPart } from '../../../../src/core/index.js';
import {
  bodyOf,
  dialect,
  eventsIn,
  finalResponse,
  framesOf,
  functionCall,
  type Json,
  message,
  reasoning,
  responseOf,
  streamOf,
  textOf,
  USAGE,
  writerFor,
} from './support.js';

const STOP = { kind: 'finish', reason: 'stop' } as const;
const DOWN = { status: 502, code: 'server_error', message: 'It broke.' };
const call = (name: string, text: string): AnswerPart => ({
  kind: 'tool-call',
  id: `id_${name}`,
  name,
  text,
});
const OUTPUT = [
  reasoning('One "thought".', 'Another.'),
  message('Héllo,\n"world" 🌍.'),
  { id: 'ws_1', type: 'web_search_call', status: 'completed' },
  message('More.', 'msg_2'),
  functionCall('{"a":"b"}'),
];

function written(parts: AnswerPart[], request: object = {}, headers = {}) {
  const writer = writerFor(request, headers);
  const events = [{ kind: 'start' } as const, ...parts.flatMap(eventsOf)];
  return finalResponse(events.map((event) => writer.write(event)).join('') + writer.end(STOP, USAGE));
}

describe('a relayed stream', () => {
  it('passes byte for byte', () => {
    const writer = writerFor();
    for (const frame of framesOf(streamOf(OUTPUT))) expect(writer.relay(frame)).toBe(frame.raw);
  });

  it.each([1, 3, 50])('is taken over after any frame, in pieces of %i', async (size) => {
    const frames = framesOf(streamOf(OUTPUT, size));
    for (let cut = 0; cut < frames.length; cut++) {
      const writer = writerFor();
      const sent = frames.slice(0, cut);
      const { open, parts } = Answer.of(sent.flatMap(({ events }) => events));
      const rest = [
        ...(cut === 0 ? [{ kind: 'start' } as const] : []),
        ...(open && open.kind !== 'text' ? [{ kind: 'close' } as const] : []),
        ...eventsOf(textPart(' And on.')).slice(open?.kind === 'text' ? 1 : 0),
        ...eventsOf(call('save', '{"c":1}')),
      ];
      const relayed = sent
        .map((frame, at) => writer.relay(frame) + (at === 5 ? writer.heartbeat() : ''))
        .join('');
      const final = await finalResponse(
        relayed + rest.map((event) => writer.write(event)).join('') + writer.end(STOP, USAGE),
      );
      expect(textOf(final)).toBe(`${textIn(parts)} And on.`);
      expect(final.output.at(-1)).toMatchObject({ name: 'save', arguments: '{"c":1}', status: 'completed' });
    }
  });

  it('fails after any frame, so that the SDK throws and Codex reads why', async () => {
    const frames = framesOf(streamOf(OUTPUT));
    for (let cut = 0; cut < frames.length; cut++) {
      const writer = writerFor();
      const sse =
        frames
          .slice(0, cut)
          .map((frame) => writer.relay(frame))
          .join('') + writer.fail(DOWN);
      await expect(finalResponse(sse)).rejects.toThrow('It broke.');
      const events = eventsIn(sse);
      expect(events[0].type).toBe('response.created');
      expect(events.at(-2).sequence_number).toBeGreaterThan(events.at(-3).sequence_number);
      expect(events.at(-1).response).toMatchObject({
        id: events[0].response.id,
        status: 'failed',
        error: { message: 'It broke.' },
      });
    }
  });

  it('tells output that only the final response holds', async () => {
    const writer = writerFor();
    const all = streamOf([message('Hello.')]);
    const final = await finalResponse(
      framesOf([all[0], all.at(-1)])
        .map((frame) => writer.relay(frame))
        .join(''),
    );
    expect(textOf(final)).toBe('Hello.');
  });
});

describe('a written answer', () => {
  it('joins adjacent texts in a message, and repeats the settings', async () => {
    const final = await written([textPart('One, '), textPart('two.')], { temperature: 0.5, store: false });
    expect(final.output).toHaveLength(1);
    expect(final).toMatchObject({
      temperature: 0.5,
      store: false,
      truncation: 'disabled',
      usage: { total_tokens: 13 },
    });
  });

  it("carries another vendor's signature there and back", async () => {
    const signature = { dialect: 'messages', value: 'signed' } as const;
    const { output } = await written([{ kind: 'reasoning', text: 'Hm.', signature }, textPart('Yes.')]);
    expect(unpackSignature(output[0].encrypted_content, 'responses')).toEqual(signature);
    expect(dialect.readPrompt(bodyOf({ input: output })).turns[0]?.parts).toMatchObject([
      { text: 'Hm.', signature },
    ]);
  });

  it('gives each call the kind and the name that its caller knows', async () => {
    const namespace = `mcp__${'long_'.repeat(12)}`;
    const tools = [
      { type: 'namespace', name: namespace, tools: [{ type: 'function', name: 'search' }] },
      { type: 'local_shell' },
      { type: 'tool_search', execution: 'client' },
    ];
    const request = {
      tools,
      input: [{ type: 'additional_tools', role: 'developer', tools: [{ type: 'custom', name: 'exec' }] }],
    };
    const names = dialect.readPrompt(bodyOf(request)).tools.map(({ name }) => name);
    for (const name of names) expect(name).toMatch(/^[a-z_]\w{0,63}$/);
    const args = ['', '{"command":["ls"]}', '{"query":"x"}', '{"input":"echo \\"hi\\""}'];
    const { output } = await written(
      names.map((name, at) => call(name, args[at] as string)),
      request,
    );
    expect(output).toMatchObject([
      { type: 'function_call', namespace, name: 'search', arguments: '{}' },
      { type: 'local_shell_call', action: { type: 'exec', command: ['ls'] } },
      { type: 'tool_search_call', execution: 'client', arguments: { query: 'x' } },
      { type: 'custom_tool_call', name: 'exec', input: 'echo "hi"' },
    ]);
    const back = dialect
      .readPrompt(bodyOf({ input: output }))
      .turns.map(({ parts }) => (parts[0] as Json).name);
    expect(back).toEqual(names);
  });

  it('gives Codex a refusal as text', async () => {
    const refusal = [{ ...textPart('No.'), isRefusal: true }];
    expect((await written(refusal)).output[0].content[0].type).toBe('refusal');
    expect(textOf(await written(refusal, {}, { originator: 'codex_exec' }))).toBe('No.');
  });

  it('is incomplete when cut short', () => {
    const answer = Answer.of([...eventsOf(textPart('Half')), { kind: 'finish', reason: 'length' }]);
    expect(JSON.parse(writerFor().whole(answer))).toMatchObject({
      status: 'incomplete',
      incomplete_details: { reason: 'max_output_tokens' },
      output: [{ status: 'incomplete', content: [{ text: 'Half' }] }],
    });
  });

  it("keeps its maker's ids and sealed reasoning", () => {
    const answer = Answer.of(framesOf(streamOf(OUTPUT)).flatMap(({ events }) => events));
    const [, ...rest] = OUTPUT;
    expect(JSON.parse(writerFor().whole(answer))).toMatchObject(
      responseOf([{ id: 'rs_1', encrypted_content: 'sealed' }, ...rest]),
    );
  });
});

it('sends a heartbeat that Codex counts, and none that an SDK throws on', () => {
  expect(writerFor().heartbeat()).toMatch(/^:/);
  expect(eventsIn(writerFor({}, { originator: 'codex_exec' }).heartbeat())).toMatchObject([
    { type: 'keepalive' },
  ]);
});

it('tells Codex how long to wait out a rate limit', () => {
  const failed = eventsIn(writerFor().fail({ ...DOWN, status: 429, retryAfterMs: 1500 })).at(-1);
  expect(failed.response.error).toEqual({
    code: 'rate_limit_exceeded',
    message: 'It broke. Please try again in 2s.',
  });
});
