import {
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseDocument,
  visit,
} from 'yaml';
import { ConfigError, type Locate, type Path, quote } from './problems.js';

const INDENT =
  'the indentation is off, or a colon is missing. Line up the keys of one mapping, and quote any value that holds ": ".';
const QUOTE = 'Put the value in quotes.';

// The library's own messages repeat pieces of the file, which may be secrets.
const CAUSES: Partial<Record<ErrorCode, string>> = {
  BAD_ALIAS: '"*" starts an alias in YAML. Put it in quotes.',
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
  const opener = line.search(/[[{]/);
  if (opener >= 0 && /[\s[,]\$\{/.test(line.slice(opener)))
    return 'inside [ ] or { }, a variable needs quotes. Write "${NAME}".';
  return (
    CAUSES[code] ??
    'something here is out of place. Check the indentation and brackets, and quote any value with punctuation.'
  );
}

/** Where `path` is written, or as much of it as is. */
function offsetOf(document: Document, path: Path): number | undefined {
  let node: unknown = document.contents;
  let offset: number | undefined;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const entry = isSeq(node)
      ? { key: node.items[Number(step)], value: node.items[Number(step)] }
      : entryOf(document, node, step);
    if (!isNode(entry?.key)) break;
    offset = entry.key.range?.[0];
    node = entry.value;
  }
  return offset;
}

/** A mapping's entry, its own or one that `<<` brings in. */
function entryOf(
  document: Document,
  node: unknown,
  name: PropertyKey,
): { key: unknown; value: unknown } | undefined {
  const map = isAlias(node) ? node.resolve(document) : node;
  if (!isMap(map)) return undefined;
  const named = (wanted: PropertyKey) => map.items.find(({ key }) => isScalar(key) && key.source === wanted);
  const merged = named('<<')?.value;
  const sources = isSeq(merged) ? merged.items : [merged];
  return named(name) ?? sources.map((source) => entryOf(document, source, name)).find(Boolean);
}

/** Reads YAML, keeping what it takes to name the line of a setting. */
export function readDocument(text: string, source: string): { input: unknown; locate: Locate } {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, merge: true, prettyErrors: false, logLevel: 'error' });
  const lineAt = (offset: number) => lineCounter.linePos(offset).line;

  const lines = text.split('\n');
  const faults = new Map<number, string>();
  const fault = (line: number, cause: string) =>
    faults.has(line) || faults.set(line, `${source}:${line}: not valid YAML: ${cause}`);
  const tags = document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED');
  for (const { code, pos } of [...document.errors, ...tags]) {
    const line = lineAt(pos[0]);
    if (code !== 'DUPLICATE_KEY') fault(line, causeOf(code, lines[line - 1] ?? ''));
    else
      fault(
        line,
        `the key ${quote(/[\w.*/-]+/.exec(text.slice(pos[0]))?.[0] ?? '')} appears twice. Remove one, or join the two.`,
      );
  }
  visit(document, {
    Alias(_, alias) {
      if (!alias.resolve(document))
        fault(
          lineAt(alias.range?.[0] ?? 0),
          'an alias has no anchor above it. Add the anchor, or quote a value that starts with "*".',
        );
    },
  });
  if (faults.size > 0)
    throw new ConfigError(
      [...faults]
        .sort(([a], [b]) => a - b)
        .map(([, message]) => message)
        .join('\n'),
    );

  const locate: Locate = (path) => {
    const offset = offsetOf(document, path);
    return { source, line: offset === undefined ? undefined : lineAt(offset) };
  };
  try {
    return { input: document.toJS({ maxAliasCount: 10_000 }) ?? {}, locate };
  } catch {
    throw new ConfigError(
      `${source}: its aliases cannot be expanded. Point each "<<" at a mapping, and nest aliases less deeply.`,
    );
  }
}
