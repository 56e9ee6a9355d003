/** How one kind of text in an item is streamed. Event names leave out their leading `response.`. */
export interface Spelling {
  /** The start of the names of its `delta` and `done` events. */
  readonly event: string;
  readonly itemType: string;
  /** The field that holds the text. */
  readonly field: string;
  /** Absent where the text is a field of the item itself. */
  readonly part?: {
    readonly type: string;
    readonly list: string;
    readonly index: string;
    readonly event: string;
  };
}

const content = (type: string) => ({ type, list: 'content', index: 'content_index', event: 'content_part' });

export const TEXT: Spelling = {
  event: 'output_text',
  itemType: 'message',
  field: 'text',
  part: content('output_text'),
};
export const REFUSAL: Spelling = {
  event: 'refusal',
  itemType: 'message',
  field: 'refusal',
  part: content('refusal'),
};
export const SUMMARY: Spelling = {
  event: 'reasoning_summary_text',
  itemType: 'reasoning',
  field: 'text',
  part: { type: 'summary_text', list: 'summary', index: 'summary_index', event: 'reasoning_summary_part' },
};
export const ARGUMENTS: Spelling = {
  event: 'function_call_arguments',
  itemType: 'function_call',
  field: 'arguments',
};
export const INPUT: Spelling = {
  event: 'custom_tool_call_input',
  itemType: 'custom_tool_call',
  field: 'input',
};
const THOUGHTS: Spelling = {
  event: 'reasoning_text',
  itemType: 'reasoning',
  field: 'text',
  part: content('reasoning_text'),
};

// The Open Responses specification has a name of its own for `reasoning_text`.
const SPELLINGS = [TEXT, REFUSAL, SUMMARY, ARGUMENTS, INPUT, THOUGHTS, { ...THOUGHTS, event: 'reasoning' }];

const byEvent = (ending: string) =>
  new Map<unknown, Spelling>(SPELLINGS.map((spelling) => [`response.${spelling.event}.${ending}`, spelling]));

export const DELTAS = byEvent('delta');
export const DONES = byEvent('done');

export const spellingOfPart = (type: unknown): Spelling | undefined =>
  SPELLINGS.find(({ part }) => part && part.type === type);

export const isPartAdded = (type: unknown): boolean =>
  type === 'response.content_part.added' || type === 'response.reasoning_summary_part.added';
export const isPartDone = (type: unknown): boolean =>
  type === 'response.content_part.done' || type === 'response.reasoning_summary_part.done';
