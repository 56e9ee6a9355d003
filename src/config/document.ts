import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';
import { ConfigError, type Locate, type Path } from './problems.js';
import { syntaxFaults } from './syntax.js';

/** The offset in the file at which `path` is written, or else that of its nearest ancestor that is. */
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
): { input: unknown; locate: Locate } {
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
  // This must come before `locate` is used, because it refuses the circular merges that `locate` would
  // follow for ever.
  const input = expand(document, source);

  const locate: Locate = (path) => {
    const offset = offsetOf(document, path);
    return { source, line: offset === undefined ? undefined : lineAt(offset) };
  };
  return { input, locate };
}
