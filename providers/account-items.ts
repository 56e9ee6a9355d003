// Finds what a request names that only one account holds. A history is parsed only if its bytes hint at one.
import { type Body, isObject, type JsonObject, type RoutedEndpoint, Trait } from '../src/core/index.js';

/** The fields that lead to a request's attachments. A tool's arguments and its schema are not among them. */
const HOLDERS = ['messages', 'input', 'content', 'output', 'source', 'file', 'images', 'mask'];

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
  body.mayInclude('"file_id"') && HOLDERS.some((name) => namesFile(body.get(name))) ? 'a file' : undefined;

function itemOfTool({ vector_store_ids: stores, container, input_image_mask: mask }: JsonObject) {
  if (stores) return 'a vector store';
  if (typeof container === 'string') return 'a container';
  const files = isObject(container) && container.file_ids;
  return (Array.isArray(files) && files.length > 0) || namesFile(mask) ? 'a file' : undefined;
}

function itemOfResponse(body: Body): string | undefined {
  if (body.get('conversation')) return 'a conversation';
  const tools = body.hasItems('tools') ? (body.raw('tools') as string) : '';
  const mayHold = /"(?:vector_store_ids|container|input_image_mask)"/.test(tools);
  return (mayHold && objectsIn(body.get('tools')).map(itemOfTool).find(Boolean)) || fileIn(body);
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
