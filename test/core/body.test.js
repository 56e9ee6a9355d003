import fc from 'fast-check';
import { expect, test } from 'vitest';
import { BadRequest, Body, parseJson, Rope, Trait } from '../../src/core/index.js';
import { cutAt, cuts } from '../support/cuts.js';

const bodyOf = (text) => Body.parse(Buffer.from(text));
const name = fc.oneof(fc.constantFrom('model', 'messages', 'n', 'a"b', 'é'), fc.string({ maxLength: 40 }));
const value = fc.oneof(
  fc.jsonValue({ maxDepth: 3 }),
  fc.string({ unit: fc.constantFrom('\\', '"', 'x', '界'), maxLength: 120, size: 'max' }),
);
const object = fc.dictionary(
  name.filter((key) => key !== '__proto__'),
  value,
  { maxKeys: 6, noNullPrototype: true },
);
const settings = { seed: 1, numRuns: 500 };

test('an edit leaves every other byte alone', () => {
  const text = '{ "seed" : 18446744073709551615, "x":{"model":"inner","2":1,"1":1.0},\n"model":"chat" }';
  expect(bodyOf(text).with({ model: 'real' }).bytes().toString()).toBe(text.replace('"chat"', '"real"'));
});

test('a field that is repeated or spelled with escapes cannot smuggle in another model', () => {
  const body = bodyOf('{"model":"a","mod\\u0065l":"b"}');
  expect(body.get('model')).toBe('b');
  expect(body.with({ model: 'c' }).bytes().toString()).toBe('{"mod\\u0065l":"c"}');
});

test('setting, adding and dropping fields agrees with doing so on the parsed object', () => {
  const edits = fc.dictionary(
    name.filter((key) => key !== '__proto__'),
    fc.option(value, { nil: undefined, freq: 2 }),
    { maxKeys: 5 },
  );
  fc.assert(
    fc.property(object, edits, fc.nat(2), fc.array(fc.boolean()), (original, changes, indent, drops) => {
      const dropped = Object.fromEntries(
        Object.keys(original).flatMap((key, at) => (drops[at] ? [[key, undefined]] : [])),
      );
      const edited = bodyOf(JSON.stringify(original, null, indent))
        .with(dropped)
        .with(changes);
      expect(JSON.parse(edited.bytes().toString())).toEqual(
        JSON.parse(JSON.stringify({ ...original, ...dropped, ...changes })),
      );
    }),
    settings,
  );
});

test('a damaged body is refused exactly when JSON.parse refuses it', () => {
  const damage = fc.constantFrom('', '"', '\\', ',', '{', '}', '[', ']', ':', '0', 'e', ' ');
  fc.assert(
    fc.property(object, fc.nat(), fc.nat(2), damage, (original, at, length, inserted) => {
      const whole = JSON.stringify(original);
      const text = whole.slice(0, at % whole.length) + inserted + whole.slice((at % whole.length) + length);
      const expected = parseJson(text);
      const read = () => {
        const body = bodyOf(text);
        return Object.fromEntries(body.names().map((field) => [field, body.get(field)]));
      };
      if (expected?.constructor === Object) expect(read()).toEqual(expected);
      else expect(read).toThrow(BadRequest);
    }),
    { ...settings, numRuns: 3000 },
  );
});

test('a body is the same however it was cut into pieces, and so is what is sent', () => {
  const property = fc.property(
    object,
    fc.nat(60_000),
    cuts,
    fc.boolean(),
    (fields, padding, places, trickles) => {
      const bytes = Buffer.from(JSON.stringify({ pad: '界'.repeat(padding), ...fields, model: 'a' }));
      const everyFew = Array.from({ length: trickles ? 700 : 0 }, (_, at) => at * 3);
      const rope = cutAt(bytes, [...places, ...everyFew]).reduce(
        (rope, piece) => rope.add(piece),
        new Rope(),
      );
      const [body, whole] = [Body.parse(rope), Body.parse(bytes)];
      // Another body is scanned in between, in the buffer that all of them share.
      Body.parse(new Rope().add(Buffer.from('{"other":')).add(Buffer.from('1}')));
      for (const field of whole.names()) expect(body.raw(field)).toBe(whole.raw(field));
      const edits = { model: 'b', added: 1 };
      expect(Buffer.concat([body.with(edits).packets()].flat()).equals(whole.with(edits).bytes())).toBe(true);
    },
  );
  fc.assert(property, { seed: 8, numRuns: 100 });
});

test('a byte order mark is passed over', () => {
  expect(bodyOf('\ufeff{"a":1}').bytes().toString()).toBe('{"a":1}');
});

test('nesting and the number of fields are bounded', () => {
  const nested = (depth) => `{"a":${'['.repeat(depth)}${']'.repeat(depth)}}`;
  const wide = (count) =>
    JSON.stringify(Object.fromEntries(Array.from({ length: count }, (_, at) => [at, 0])));
  expect(bodyOf(nested(499)).has('a') && bodyOf(wide(1000)).has('999')).toBe(true);
  expect(() => bodyOf(nested(500))).toThrow(/500 levels/);
  expect(() => bodyOf(wide(1001))).toThrow(/1000 fields/);
});

test('traits come from keys, not from what people write', () => {
  const history = (message) => Body.of({ messages: [message] });
  expect(history({ role: 'developer' }).mayHave(Trait.developerRole)).toBe(true);
  expect(history({ role: 'assistant', content: '"role":"developer"' }).mayHave(Trait.developerRole)).toBe(
    false,
  );
  expect(history({ tool_call_id: 'x'.repeat(40) }).mayHave(Trait.longToolId)).toBe(false);
  expect(history({ tool_call_id: 'x'.repeat(41) }).mayHave(Trait.longToolId)).toBe(true);
});

test('an inline image is not counted as text', () => {
  const content = [{ type: 'image_url', image_url: { url: `data:image/png;base64,${'A'.repeat(1e6)}` } }];
  expect(Body.of({ messages: [{ role: 'user', content }] }).roughTokens).toBeLessThan(2000);
});
