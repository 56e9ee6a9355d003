import {
  type AnswerEvent,
  type DialectName,
  estimatedUsage,
  isObject,
  type ReplyReader,
} from '../../../src/core/index.js';
import { failed, REPORTED } from './part-events.js';

const FREE: AnswerEvent = { kind: 'usage', usage: { ...estimatedUsage(0, 0), estimated: false } };

/** Reads a reply that gives a count of tokens in this field. */
export function countReader(dialect: DialectName, field: string): ReplyReader {
  const read = (json: unknown): AnswerEvent[] => {
    if (!isObject(json) || json.error) return [REPORTED];
    if (!Number.isInteger(json[field])) return [failed('The reply holds no count.')];
    return [
      { kind: 'extra', native: { dialect, value: json }, isOutput: true },
      FREE,
      { kind: 'finish', reason: 'stop' },
    ];
  };
  return { event: read, whole: read };
}
