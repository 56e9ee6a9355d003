// Writes reference.md from the config's schema. Usage: npm run docs
import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

const INTRO = `# Config reference

Generated from the schema by \`npm run docs\`. [configuration.md](configuration.md) explains the file. A key with no default is off or unset.`;
/** These have a section of their own, or are told whole in one row. */
const FLAT = /^(?:providers|routes|defaults|clients|limits|capabilities|price|chaos|budget|semantic)$/;

/** The page, for a JSON Schema as `understudy check --schema` prints it. */
export function referenceOf(schema) {
  const forms = (node = {}) => {
    const named = node.$ref && schema.definitions[node.$ref.split('/').at(-1)];
    return [node, ...[named ?? [], node.anyOf ?? [], node.allOf ?? []].flat().flatMap(forms)];
  };
  const membersOf = (node) => forms(node).find(({ properties }) => properties)?.properties ?? {};

  function rowsOf(members, { prefix = '', flat = FLAT } = {}) {
    return Object.entries(members).flatMap(([name, node]) => {
      const description = forms(node).find((form) => form.description)?.description;
      const nested = flat.test(name) ? [] : rowsOf(membersOf(node), { prefix: `${prefix}${name}.` });
      if (!description && nested.length === 0) throw new Error(`${prefix}${name} has no description.`);
      if (!description) return nested;
      const choices = forms(name === 'endpoints' ? node.items : node).flatMap((form) => form.enum ?? []);
      const told =
        choices.length > 1 && name !== 'type' ? ` The choices are \`${choices.join('`, `')}\`.` : '';
      return [`| \`${prefix}${name}\` | ${description.replace(/(?= Default:)|$/, told)} |`, ...nested];
    });
  }

  const { providers, defaults, clients, limits } = schema.properties;
  const entryOf = (node) => forms(node).find((form) => form.additionalProperties).additionalProperties;
  const sections = {
    'Top level': rowsOf(schema.properties),
    'A provider': rowsOf(membersOf(entryOf(providers))),
    'A route, or `defaults`': rowsOf(membersOf(defaults)),
    'A target': rowsOf(membersOf(schema.definitions.target), { flat: /./ }),
    'A client': rowsOf(membersOf(entryOf(clients))),
    '`limits`': rowsOf(membersOf(limits)),
  };
  const tables = Object.entries(sections).map(([title, rows]) =>
    [`## ${title}\n`, '| Key | Meaning |', '|---|---|', ...rows].join('\n'),
  );
  return `${[INTRO, ...tables].join('\n\n')}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const { jsonSchema } = await import('../dist/src/config/json-schema.js');
  writeFileSync(new URL('../understudy.schema.json', import.meta.url), `${jsonSchema()}\n`);
  writeFileSync(new URL('reference.md', import.meta.url), referenceOf(JSON.parse(jsonSchema())));
}
