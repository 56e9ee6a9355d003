import { z } from 'zod';
import { configSchema } from './schema/index.js';

const VARIABLE = { type: 'string', pattern: '\\$\\{' };

/** A variable may stand where a number, a boolean or a choice does, and an editor cannot see its value. */
function allowVariable({ jsonSchema: node }: { jsonSchema: z.core.JSONSchema.BaseSchema }): void {
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
  if (node.const === false) return;
  if (!node.enum && !['number', 'integer', 'boolean'].includes(String(node.type))) return;
  const { description, ...rule } = node;
  for (const keyword of Object.keys(rule)) delete node[keyword];
  node.anyOf = [rule, { $ref: '#/definitions/variable' }];
}

/** The config's JSON Schema, as text. */
export function jsonSchema(): string {
  const schema = z.toJSONSchema(configSchema, {
    io: 'input',
    target: 'draft-7',
    unrepresentable: 'any',
    override: allowVariable,
  });
  const definitions = { ...(schema.definitions as object), variable: VARIABLE };
  return JSON.stringify({ title: 'Understudy configuration', ...schema, definitions }, null, 2);
}
