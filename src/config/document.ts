import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import { ConfigError, type Locate } from './problems.js';
import { aliasesIn, syntaxFaults } from './syntax.js';

/** The line of each entry of a mapping or a list. It is plain data, so that another thread can make it. */
export type Lines = Map<string, { line: number; within: Lines | undefined }>;

function linesOf(document: Document, lineAt: (offset: number) => number): Lines | undefined {
  const aliases = aliasesIn(document);
  const known = new Map<unknown, Lines>();

  function linesIn(given: unknown): Lines | undefined {
    const node = isAlias(given) ? aliases.get(given) : given;
    if (!isMap(node) && !isSeq(node)) return undefined;
    if (known.has(node)) return known.get(node);
    const lines: Lines = new Map();
    known.set(node, lines);
    const entries = isSeq(node)
      ? node.items.map((item, at) => ({ name: String(at), key: item, value: item }))
      : node.items.map(({ key, value }) => ({ name: isScalar(key) ? key.source : undefined, key, value }));
    for (const { name, key, value } of entries) {
      if (name !== undefined && isNode(key) && key.range)
        lines.set(name, { line: lineAt(key.range[0]), within: linesIn(value) });
    }
    const merged = entries.find(({ name }) => name === '<<')?.value;
    for (const source of isSeq(merged) ? merged.items : [merged])
      for (const [name, entry] of linesIn(source) ?? []) if (!lines.has(name)) lines.set(name, entry);
    return lines;
  }
  return linesIn(document.contents);
}

/** Names the line on which a setting is written, or else that of its nearest ancestor that is. */
export function locator(source: string, readLines: () => Lines | undefined): Locate {
  let all: Lines | undefined;
  return (path) => {
    all ??= readLines();
    let within = all;
    let line: number | undefined;
    for (const step of path) {
      const entry = within?.get(String(step));
      line = entry?.line ?? line;
      within = entry?.within;
    }
    return { source, line };
  };
}

function expand(document: Document, source: string): unknown {
  try {
    return document.toJS({ maxAliasCount: 10_000 }) ?? {};
  } catch {
    throw new ConfigError(
      `${source}: its aliases cannot be expanded. Point each "<<" at a mapping, and nest aliases less deeply.`,
    );
  }
}

/** Reads YAML, keeping what it takes to name the line of a setting. */
export function readDocument(
  written: string,
  source: string,
  { uniqueKeys = true } = {},
): { input: unknown; lines(): Lines | undefined } {
  // The parser takes no lone CR for a line break, so a first comment would swallow such a file.
  const text = written.replace(/\r\n?/g, '\n');
  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    lineCounter,
    uniqueKeys,
    merge: true,
    prettyErrors: false,
    logLevel: 'error',
  });
  const lineAt = (offset: number) => lineCounter.linePos(offset).line;

  const faults = syntaxFaults(document, text, lineAt).map(
    ([line, cause]) => `${source}:${line}: not valid YAML: ${cause}`,
  );
  if (faults.length > 0) throw new ConfigError(faults.join('\n'));
  return { input: expand(document, source), lines: () => linesOf(document, lineAt) };
}
