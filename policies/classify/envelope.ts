import { isObject, type JsonObject, parseJson } from '../../src/core/index.js';
import { gistOfPage } from './framing.js';

/** One error, with its provider's wrapping taken off. */
export interface Envelope {
  /** Its messages, with the main one first. */
  readonly messages: string[];
  /** The values of fields such as `code`, `type` and `status`. */
  readonly codes: string[];
  /** Every other plain field, by its name in lower case. */
  readonly fields: Map<string, string>;
}

// Only these fields are opened. The rest may hold the caller's words or the model's: pydantic's
// `input`, Groq's `failed_generation`, OpenRouter's `flagged_input`.
const ERROR_FIELDS = [
  ...['message', 'msg', 'status_msg', 'error_msg', 'errmsg', 'error_message', 'errormessage'],
  ...['originalmessage', 'error_description', 'error', 'errors', 'detail', 'details', 'base_resp'],
  ...['innererror', 'inner_error', 'violations', 'cause', 'title'],
];
const CODES = new Set([
  ...['code', 'type', 'status', 'reason', 'error_code', 'error_type', 'errortype', '__type'],
  ...['status_code', 'statuscode', 'raw_status_code', 'http_code', 'originalstatuscode', 'quotaid'],
]);
const MAX_VALUES = 200;
const MAX_ITEMS = 8;
const MAX_FIELD_CHARS = 200;

export function openEnvelope(error: unknown): Envelope {
  const envelope: Envelope = { messages: [], codes: [], fields: new Map() };
  let budget = MAX_VALUES;

  function visit(value: unknown): void {
    if (budget-- <= 0) return;
    if (typeof value === 'string' && value.trim()) envelope.messages.push(value.trim());
    else if (Array.isArray(value)) value.slice(0, MAX_ITEMS).forEach(visit);
    else if (isObject(value)) visitObject(value);
  }

  function visitObject(object: JsonObject): void {
    const members = note(object);
    if (Array.isArray(object.loc) && typeof object.msg === 'string') {
      // Pydantic gives the field's path in `loc` and the complaint in `msg`, and the rules need them
      // together.
      const path = object.loc.filter((step) => step !== 'body' && typeof step !== 'object');
      visit(`${path.join('.')}: ${object.msg}`);
      return;
    }
    for (const name of ERROR_FIELDS) if (members.has(name)) visit(members.get(name));
    // Some providers explain themselves in `param`, under a message that says nothing.
    if (typeof object.param === 'string' && object.param.includes(' ')) visit(object.param);
    // Of an answer, only `error` is read. Its other fields, such as `metadata`, were written by the caller
    // or the model.
    for (const answer of [members.get('response'), members.get('choices')].flat().slice(0, MAX_ITEMS)) {
      if (isObject(answer)) visit(answer.error ?? answer.Error);
    }
    if (typeof object.message === 'string' && isObject(object.metadata)) {
      const { raw, headers } = object.metadata;
      note(object.metadata);
      if (isObject(headers)) note(headers);
      visit(raw);
    }
  }

  function note(object: JsonObject): Map<string, unknown> {
    const members = new Map<string, unknown>();
    for (const key of Object.keys(object).slice(0, MAX_VALUES)) {
      const name = key.toLowerCase();
      const value = object[key];
      members.set(name, value);
      if (typeof value === 'object') continue;
      const text = String(value).slice(0, MAX_FIELD_CHARS);
      if (CODES.has(name)) envelope.codes.push(text);
      else if (!envelope.fields.has(name)) envelope.fields.set(name, text);
    }
    return members;
  }

  visit(error);
  return envelope;
}

/** Another server's error, which a gateway has put inside its own message. */
export function enclosedIn(message: string): { text: string; error: unknown } | undefined {
  if (/^<(!doctype|html)/i.test(message)) return { text: message, error: gistOfPage(message) };
  const text = message.slice(message.indexOf('{'), message.lastIndexOf('}') + 1);
  const error = text.startsWith('{') ? parseJson(text) : undefined;
  return error === undefined ? undefined : { text, error };
}
