// The markups in which models write a tool call. A server should parse these, and when it fails to, they come as text.

export interface Markup {
  /** Matches from the start of a call to the start of its body. Its one group is the tool's name, if it shows there. */
  readonly head: RegExp;
  /** Finds the end of the body. */
  readonly end: RegExp;
  /** The body is the arguments as JSON, the name and the arguments as JSON, or one tag for each argument. */
  readonly body: 'arguments' | 'call' | RegExp;
  /** It is made of special tokens, which ordinary text does not hold. */
  readonly isSpecial?: boolean;
}

/** A call's head, with any wrapper, is never longer than this. */
export const MAX_HEAD = 400;

/** Hosts differ in how they print the bars of a special token. */
const BARS = ['|', '||', '｜', '｜｜', '‖'];
const BAR = '[|｜‖]{1,2}';
const GAP = String.raw`\s{0,40}`;
const NAME = String.raw`([\w.-]{1,128})`;
const DSML = `${BAR} ?DSML ?${BAR} ?`;
const NAMESPACE = '(?:[a-z]{1,12}:)?';
const FENCE = '```';

/** A special token, given the words between its bars. */
const token = (...words: string[]) => `<${BAR}${words.join('[_▁]')}${BAR}>`;
const head = (wrapper: string, start: string) => new RegExp(`(?:${wrapper}${GAP})?${start}`, 'y');

const invoke = (prefix: string): Markup => ({
  head: head(String.raw`<${prefix}\w{0,9}calls?>`, `<${prefix}invoke name=["']${NAME}["'] ?>`),
  end: new RegExp(`</${prefix}invoke>`),
  body: new RegExp(`<${prefix}parameter name=["']([^"']+)["'][^>]*>(.*?)</${prefix}parameter>`, 'sy'),
});

export const MARKUPS: readonly Markup[] = [
  // DeepSeek V3.2 and later.
  { ...invoke(DSML), isSpecial: true },
  // Claude and MiniMax.
  invoke(NAMESPACE),
  // DeepSeek V3, V3.1 and R1, and Kimi.
  {
    head: head(
      token('tool', 'calls', '(?:section_)?begin'),
      `${token('tool', 'call', 'begin')}${GAP}(?:function${token('tool', 'sep')}|functions\\.)?${NAME}(?::\\d+)?${GAP}` +
        `(?:${token('tool', 'sep')}|${token('tool', 'call', 'argument', 'begin')}|(?=${FENCE}))`,
    ),
    end: new RegExp(token('tool', 'call', 'end')),
    body: 'arguments',
    isSpecial: true,
  },
  // Harmony, of gpt-oss. Some servers strip its tokens, and leave the words between them.
  {
    head: new RegExp(
      String.raw`(?:(?:<\|start\|>)?assistant)?(?:(?:<\|channel\|>)?(?:commentary|analysis))? ?to=(?:functions\.)?${NAME}` +
        String.raw`(?:[^{\n]{0,80}?<\|message\|>|(?<=functions\.\S+) ?(?:json|code)? ?(?=\{))`,
      'y',
    ),
    end: /<\|(?:call|end)\|>|$/,
    body: 'arguments',
    isSpecial: true,
  },
  // Mistral.
  {
    head: new RegExp(String.raw`\[TOOL_CALLS\]${NAME}(?:\[ARGS\]|(?=\{))`, 'y'),
    end: /(?=\[TOOL_CALLS\])|$/,
    body: 'arguments',
    isSpecial: true,
  },
  // Llama 3.1.
  { head: head('<tool_call>', `<function=${NAME}>(?=${GAP}\\{)`), end: /<\/function>/, body: 'arguments' },
  // Qwen3-Coder and Seed.
  {
    head: head(`<${NAMESPACE}tool_call>`, `<function=${NAME}>`),
    end: /<\/function>/,
    body: /<parameter=([^>]+)>(.*?)<\/parameter>/sy,
  },
  // GLM.
  {
    head: new RegExp(`<tool_call>${GAP}${NAME}${GAP}(?=<arg_key>|</tool_call>)`, 'y'),
    end: /<\/tool_call>/,
    body: /<arg_key>([^<]+)<\/arg_key>\s*<arg_value>(.*?)<\/arg_value>/sy,
  },
  // Hermes, and Qwen's other models.
  {
    head: new RegExp(
      String.raw`<tool_call>${GAP}(?=(?:${FENCE}\w{0,4}${GAP})?\{(?:${GAP}["']?name["']?${GAP}:${GAP}["']${NAME})?)`,
      'y',
    ),
    end: /<\/tool_call>|$/,
    body: 'call',
  },
];

/** The end of what wraps a list of calls. */
export const WRAPPER_END = new RegExp(
  String.raw`^\s*(?:</(?:${DSML}|${NAMESPACE})\w{0,9}calls?>|${token('tool', 'calls', '(?:section_)?end')})`,
);

/** The tags that a call can begin with. */
export const OPENING_TAGS: readonly string[] = [
  ...BARS.flatMap((bar) => [`<${bar}DSML`, `<${bar} DSML`, `<${bar}tool`]),
  ...['<tool_call', '<function_calls>', '<function=', '<invoke ', '<minimax:', '<seed:', '<antml:'],
  ...['<|start|>', '<|channel|>', '[TOOL_CALLS]'],
];

const OPENING_WORDS = ['assistantcommentary to=', 'assistantanalysis to=', 'commentary to=', 'to=functions.'];

/** Finds each place where a call may begin. */
export const OPENING = new RegExp(
  [...OPENING_TAGS, ...OPENING_WORDS].map((text) => text.replace(/[|[\].]/g, '\\$&')).join('|'),
  'g',
);

export interface Head {
  readonly markup: Markup;
  readonly name: string | undefined;
  /** Where the call's body starts. */
  readonly end: number;
}

/** The head of the call that starts at this offset, if one does. */
export function headAt(text: string, at: number): Head | undefined {
  for (const markup of MARKUPS) {
    markup.head.lastIndex = at;
    const match = markup.head.exec(text);
    if (match) return { markup, name: match[1], end: at + match[0].length };
  }
  return undefined;
}
