const TABLE = /^\[+([^\]]+)\]/;
const ASSIGNMENT = /^([\w."'\s-]+)=\s*(.*)/;
const INLINE_FIELD = /([\w.-]+)\s*=\s*("[^"]*"|'[^']*'|\w+)/g;
const MULTILINE_STRING = /"""[\s\S]*?"""|'''[\s\S]*?'''/g;

const pathOf = (key: string) => key.replace(/["'\s]/g, '');
const textOf = (value: string) => /^(["'])(.*?)\1/.exec(value)?.[2] ?? value.replace(/\s*#.*/, '');

/**
 * The values in Codex's config files and `-c` arguments, by their dotted paths, the later over the earlier. This
 * reads only as much of TOML as it takes to find a provider's address.
 */
export function codexSettings(texts: readonly string[]): Map<string, string> {
  const settings = new Map<string, string>();
  for (const text of texts) {
    let table = '';
    for (const line of text.replace(MULTILINE_STRING, '""').split('\n')) {
      const [, name] = TABLE.exec(line.trim()) ?? [];
      if (name) table = `${pathOf(name)}.`;
      const [, key, value = ''] = ASSIGNMENT.exec(line.trim()) ?? [];
      if (!key) continue;
      const path = table + pathOf(key);
      if (!value.startsWith('{')) settings.set(path, textOf(value));
      else
        for (const [, field, inner = ''] of value.matchAll(INLINE_FIELD))
          settings.set(`${path}.${field}`, textOf(inner));
    }
  }
  return settings;
}
