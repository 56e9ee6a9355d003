import { Busboy } from '@fastify/busboy';
import { Form, type FormPart } from '../core/form.js';
import { BadRequest, type Body, type JsonObject } from '../core/index.js';

const MAX_PARTS = 1000;
// Only a short field is ever read. A longer one still passes whole.
const MAX_FIELD_READ = 16 * 1024;
const BOUNDARY = /;\s*boundary=(?:"([^"]+)"|([^;\s]+))/i;

const malformed = (why: string) => new BadRequest(`The request body is not a valid multipart form: ${why}.`);

/** Reads a form's text fields, and finds where each part lies. Rejects with `BadRequest`. */
export async function readForm(bytes: Buffer, type: string): Promise<Body> {
  const [, quoted, boundary = quoted] = BOUNDARY.exec(type) ?? [];
  if (!boundary) throw malformed('its content-type names no boundary');
  const delimiter = `--${boundary}`;
  const starts = delimitersIn(bytes, delimiter);
  const { names, fields } = await parse(bytes, type);
  // A part that the parser passed over might still be read by the provider.
  if (names.length === 0 || names.length !== starts.length - 1 || names.includes(undefined))
    throw malformed('every part must have a name');
  if (names.indexOf('model') !== names.lastIndexOf('model')) throw malformed('it has two models');
  if (names.includes('model') && !fields.model) throw malformed('its model must be a text field');
  const parts = names.map(
    (name, at) => ({ name, bytes: bytes.subarray(starts[at], starts[at + 1]) }) as FormPart,
  );
  const [preamble, closing] = [bytes.subarray(0, starts[0]), bytes.subarray(starts.at(-1))];
  return new Form(type, delimiter, fields, preamble, parts, closing).asBody();
}

function delimitersIn(bytes: Buffer, delimiter: string): number[] {
  const starts = bytes.toString('latin1', 0, delimiter.length) === delimiter ? [0] : [];
  const onNewLine = Buffer.from(`\r\n${delimiter}`, 'latin1');
  for (let at = bytes.indexOf(onNewLine); at >= 0; at = bytes.indexOf(onNewLine, at + 1)) {
    if (starts.push(at + 2) > MAX_PARTS + 1) throw malformed(`it has over ${MAX_PARTS} parts`);
  }
  return starts;
}

function parse(bytes: Buffer, type: string): Promise<{ names: (string | undefined)[]; fields: JsonObject }> {
  const names: (string | undefined)[] = [];
  const fields: JsonObject = Object.create(null);
  return new Promise<Awaited<ReturnType<typeof parse>>>((resolve, reject) => {
    new Busboy({
      headers: { 'content-type': type },
      limits: { fieldSize: MAX_FIELD_READ },
      // It is asked of each part in turn, whereas fields and files are announced in no fixed order.
      isPartAFile(name, _type, fileName) {
        names.push(name);
        return fileName !== undefined;
      },
    })
      .on('file', (_name, file) => file.on('error', reject).resume())
      .on('field', (name, value) => {
        fields[name] = name === 'stream' ? /^(?:true|1)$/i.test(value) : value;
      })
      .on('error', reject)
      .on('finish', () => resolve({ names, fields }))
      .end(bytes);
  }).catch((error: Error) => {
    throw malformed(error.message.toLowerCase());
  });
}
