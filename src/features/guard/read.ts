import { Form } from '../../core/form.js';
import { Body, type Call, type Steps } from '../../core/index.js';
import { Texts, Unreadable } from './texts.js';

/** A request's texts, and a way to put others in their places. */
export interface Reading {
  readonly texts: readonly string[];
  bodyWith(texts: readonly string[]): Body;
}

/** Throws `Unreadable` or `BadRequest`. */
export function* read({ endpoint, body }: Call): Steps<Reading> {
  if (endpoint.kind === 'account') throw new Unreadable('an upload, such as a file or a batch');
  const form = Form.in(body);
  if (form) return yield* readForm(form, body);
  const found = yield* Texts.in(body.bytes().toString());
  return {
    texts: found.all,
    // The new body stands in for the old one, whose bytes count against `max_buffered` until it is released.
    bodyWith: (texts) => Body.parse(Buffer.from(found.replacedBy(texts)), () => body.release()),
  };
}

function* readForm(form: Form, body: Body): Steps<Reading> {
  const fields = form.texts(body);
  const found = yield* Texts.in(JSON.stringify(fields));
  return {
    texts: found.all,
    bodyWith(texts) {
      const rewritten = Object.entries(JSON.parse(found.replacedBy(texts)));
      return body.with(Object.fromEntries(rewritten.filter(([name, text]) => text !== fields[name])));
    },
  };
}
