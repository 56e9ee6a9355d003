import { type AnswerWriter, DONE_EVENT, eventOf } from '../../../src/core/index.js';
import { openAiError } from './errors.js';

/** A reply of raw bytes cannot carry a heartbeat or an error, so a cut shows only as a broken connection. */
export const BYTES_WRITER: AnswerWriter = {
  relay: ({ raw = '' }) => raw,
  write: () => '',
  end: () => '',
  heartbeat: () => '',
  fail: () => '',
  whole() {
    throw new TypeError('A relayed reply is never written.');
  },
};

export const EVENTS_WRITER: AnswerWriter = {
  ...BYTES_WRITER,
  write: (event) => (event.kind === 'extra' ? eventOf(event.native.value) : ''),
  end: () => DONE_EVENT,
  heartbeat: () => ': keep-alive\n\n',
  fail: (error) => eventOf({ error: openAiError(error) }),
};
