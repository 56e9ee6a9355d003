import type { ReplyEditor, ReplyReader } from '../../core/index.js';

/** A reader whose every event passes through `edit`. */
export function editingEvents(reader: ReplyReader, edit: ReplyEditor): ReplyReader {
  return {
    endMarker: (data) => reader.endMarker?.(data)?.flatMap(edit),
    event: (json, text) => reader.event(json, text).flatMap(edit),
    end: (isClean) => reader.end?.(isClean).flatMap(edit) ?? [],
    whole: (json, text) => reader.whole(json, text).flatMap(edit),
  };
}
