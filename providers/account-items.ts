// Finds what a request names that only one account holds. A field is parsed only if the request may hold such a name.
import {
  type Body,
  isObject,
  type JsonObject,
  objectOr,
  type RoutedEndpoint,
  Trait,
} from '../src/core/index.js';

/** The fields that lead to a request's attachments. A tool's arguments and its schema are not among them. */
const HOLDERS = ['messages', 'system', 'input', 'content', 'output', 'source', 'file', 'images', 'mask'];
const TOOL_FIELDS = ['"vector_store_ids"', '"container', '"file_ids"', '"input_image_mask"'];

const objectsIn = (value: unknown): JsonObject[] => [value].flat().filter(isObject);

function namesFile(value: unknown): boolean {
  return objectsIn(value).some((part) => {
    const { file_id: id, type } = part;
    // Some gateways take a URL there.
    if (typeof id === 'string' && !id.includes('://')) return true;
    return !String(type).endsWith('tool_use') && HOLDERS.some((name) => namesFile(part[name]));
  });
}

const fileIn = (body: Body) =>
  body.mayInclude('"file_id"') && HOLDERS.some((name) => namesFile(body.unambiguous(name)))
    ? 'a file'
    : undefined;

function itemOfTool({
  vector_store_ids: stores,
  container,
  environment,
  input_image_mask: mask,
}: JsonObject) {
  if (stores) return 'a vector store';
  const { container_id: id, file_ids: files } = objectOr(container ?? environment);
  if (typeof container === 'string' || id) return 'a container';
  return (Array.isArray(files) && files.length > 0) || namesFile(mask) ? 'a file' : undefined;
}

function itemOfResponse(body: Body): string | undefined {
  if (body.unambiguous('conversation')) return 'a conversation';
  if (namesFile(Object.values(objectOr(objectOr(body.unambiguous('prompt')).variables)))) return 'a file';
  if (!TOOL_FIELDS.some((name) => body.mayInclude(name))) return fileIn(body);
  // An item of the history can bring tools of its own.
  const brought = objectsIn(body.unambiguous('input')).flatMap(({ tools }) => objectsIn(tools));
  return [...objectsIn(body.unambiguous('tools')), ...brought].map(itemOfTool).find(Boolean) ?? fileIn(body);
}

const FINDERS: Record<string, RoutedEndpoint['accountItem']> = {
  chat: (body) => (body.mayHave(Trait.media) ? fileIn(body) : undefined),
  responses: itemOfResponse,
  messages: fileIn,
  images: fileIn,
};

export const withAccountItems = (endpoint: RoutedEndpoint): RoutedEndpoint => ({
  ...endpoint,
  accountItem: FINDERS[endpoint.name],
});
