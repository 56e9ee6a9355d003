import { type Alias, type Document, type ErrorCode, isAlias, type Node, visit, type YAMLError } from 'yaml';
import { quote } from './problems.js';

const INDENT =
  'the indentation is off, or a colon is missing. Line up the keys of one mapping, and quote any value that holds ": ".';
const NO_ANCHOR = 'an alias has no anchor above it. Add the anchor, or quote a value that starts with "*".';
const FENCE = /^(?:```|~~~)/;
const PASTED_FENCE = 'this line is a Markdown code fence, pasted with the config. Remove it, and any other.';
const QUOTE = 'Put the value in quotes.';

// The library's own messages repeat pieces of the file, which may be secrets.
const CAUSES: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts an escape. Use single quotes.',
  BAD_INDENT:
    'the indentation is off, or a bracket is still open. Line up the entries, and close each [ and {.',
  BAD_SCALAR_START: `a value starts with a character that YAML reserves. ${QUOTE}`,
  BLOCK_AS_IMPLICIT_KEY: INDENT,
  MISSING_CHAR: 'a quote, bracket, comma, colon or dash is missing. Check this line and those above it.',
  MULTILINE_IMPLICIT_KEY: INDENT,
  MULTIPLE_DOCS: 'a second document starts here. Remove the "---".',
  TAB_AS_INDENT: 'a tab is used to indent. Use spaces.',
  TAG_RESOLVE_FAILED: `"!" starts a tag in YAML. ${QUOTE}`,
};

function causeOf(code: ErrorCode, line: string): string {
  if (line.includes('\u00a0')) return 'this line holds a no-break space. Type a plain space in its place.';
  if (/[\s[,]\*\s*([:,\]]|$)/.test(line)) return 'a bare * starts an alias. Write "*", in quotes.';
  const opener = line.search(/[[{]/);
  if (opener >= 0 && /[\s[,]\$\{/.test(line.slice(opener)))
    return 'inside [ ] or { }, a variable needs quotes. Write "${NAME}".';
  return (
    CAUSES[code] ??
    'something here is out of place. Check the indentation and brackets, and quote any value with punctuation.'
  );
}

/** An unclosed quote is noticed where the text ends, which may be far below it. */
function startOfFault(document: Document, { code, pos: [at] }: YAMLError): number {
  let start = at;
  if (code !== 'MISSING_CHAR') return start;
  visit(document, {
    Scalar(_, { type, range }) {
      if (type?.startsWith('QUOTE') && range?.[1] === at) start = range[0];
    },
  });
  return start;
}

/** What each alias stands for. The library's own `resolve` would walk the whole document for each one. */
export function aliasesIn(document: Document): Map<Alias, Node | undefined> {
  const anchors = new Map<string, Node>();
  const aliases = new Map<Alias, Node | undefined>();
  visit(document, {
    Node(_, node) {
      if (isAlias(node)) aliases.set(node, anchors.get(node.source));
      else if (node.anchor) anchors.set(node.anchor, node);
    },
  });
  return aliases;
}

/** The first fault of each line that has one, in order. */
export function syntaxFaults(
  document: Document,
  text: string,
  lineAt: (offset: number) => number,
): [line: number, cause: string][] {
  const lines = text.split('\n');
  const faults = new Map<number, string>();
  const note = (line: number, cause: string) => faults.set(line, faults.get(line) ?? cause);

  const tags = document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED');
  for (const error of [...document.errors, ...tags]) {
    const line = lineAt(startOfFault(document, error));
    if (error.code === 'DUPLICATE_KEY') {
      const [key = ''] = /[\w.*/-]+/.exec(text.slice(error.pos[0])) ?? [];
      note(line, `the key ${quote(key)} appears twice. Remove one, or join the two.`);
    } else {
      note(line, causeOf(error.code, lines[line - 1] ?? ''));
    }
  }
  for (const [alias, node] of aliasesIn(document)) if (!node) note(lineAt(alias.range?.[0] ?? 0), NO_ANCHOR);
  const fence = lines.findIndex((line, at) => FENCE.test(at === 0 ? line.trim() : line));
  if (faults.size > 0 && fence >= 0) return [[fence + 1, PASTED_FENCE]];
  return [...faults].sort(([a], [b]) => a - b);
}
