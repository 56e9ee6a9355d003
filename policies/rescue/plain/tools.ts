// Simplifications of the tools that are offered.
import { digest, type JsonObject, Verbatim } from '../../../src/core/index.js';
import { instruct, mapParts, mapTools, type Simplify, withOptions } from './edit.js';

const PLAIN_NAME = /^[a-zA-Z]\w{0,31}$/;
const NAME_END = 25;
const MAX_DESCRIPTION = 1024;

/** Keeps the end of a name, since long ones begin with a namespace. The hash keeps two such names apart. */
export function plainName(name: string): string {
  if (PLAIN_NAME.test(name)) return name;
  const end = name.slice(-NAME_END).replace(/\W/g, '_');
  return `${end.replace(/^[^a-zA-Z]+/, '') || 'tool'}_${digest(name).slice(0, 6)}`;
}

export const withPlainNames: Simplify = (given) => {
  const offered = mapTools(given, (tool) => {
    const name = plainName(tool.name);
    // The caller's instructions still speak of the tool by its own name.
    const description = `Also called ${tool.name}. ${tool.description ?? ''}`.trimEnd();
    return name === tool.name ? tool : { ...tool, name, description };
  });
  const prompt = mapParts(offered, (part) =>
    part.kind === 'tool-call' && !PLAIN_NAME.test(part.name) ? { ...part, name: plainName(part.name) } : part,
  );
  const { toolChoice } = prompt.options;
  return prompt !== given && typeof toolChoice === 'object'
    ? withOptions(prompt, { toolChoice: { name: plainName(toolChoice.name) } })
    : prompt;
};

/** A long description moves into the instructions, so that none of it is lost. */
export const withPlainDescriptions: Simplify = (given) => {
  const moved: string[] = [];
  const prompt = mapTools(given, (tool) => {
    const { name, description = '' } = tool;
    if (description.trim() === '') return { ...tool, description: `The tool ${name}.` };
    if (description.length <= MAX_DESCRIPTION) return tool;
    moved.push(`About the tool ${name}:\n${description}`);
    return { ...tool, description: `See "About the tool ${name}" in your instructions.` };
  });
  return moved.length > 0 ? instruct(prompt, moved.join('\n\n')) : prompt;
};

export const withoutStrictTools: Simplify = (prompt) =>
  mapTools(prompt, (tool) => (tool.strict ? { ...tool, strict: false } : tool));

export const eachSchema =
  (change: (schema: JsonObject) => JsonObject): Simplify =>
  (prompt) =>
    mapTools(prompt, (tool) => {
      const schema = change(tool.schema);
      const json = JSON.stringify(schema);
      if (json === JSON.stringify(tool.schema)) return tool;
      // What a strict tool must have, such as closed objects, may be what has just been put in words.
      return { ...tool, schema, verbatim: () => new Verbatim(json), strict: false };
    });
