import type { IncomingHttpHeaders } from 'node:http';
import { endpointNamed } from '../../providers/index.js';
import type { Client, Config, Endpoint } from '../core/index.js';

/** Anthropic's clients send their API's version with every call, and expect its shapes. */
const speaksMessages = (headers: IncomingHttpHeaders): boolean => 'anthropic-version' in headers;

/** The endpoint whose errors this caller expects, where it called none. */
export const likelyEndpoint = (path: string, headers: IncomingHttpHeaders): Endpoint =>
  endpointNamed(/^(?:\/v1)?\/messages/.test(path) || speaksMessages(headers) ? 'messages' : 'chat').endpoint;

/** A pattern is no name to ask for, so the model behind it is listed instead, if it names one. */
function modelNames({ routes }: Config, client: Client): string[] {
  const allowed = [...routes.values()].filter(({ name }) => client.routes?.includes(name) ?? true);
  const names = allowed.flatMap(({ name, targets }) => (name === '*' ? (targets[0]?.model ?? []) : name));
  return [...new Set(names)].filter((name) => !name.includes('*'));
}

export function modelOf(id: string, headers: IncomingHttpHeaders): object {
  return speaksMessages(headers)
    ? { type: 'model', id, display_name: id, created_at: '1970-01-01T00:00:00Z' }
    : { id, object: 'model', created: 0, owned_by: 'understudy' };
}

export function modelList(config: Config, client: Client, headers: IncomingHttpHeaders): object {
  const names = modelNames(config, client);
  const data = names.map((id) => modelOf(id, headers));
  if (!speaksMessages(headers)) return { object: 'list', data };
  return { data, has_more: false, first_id: names[0] ?? null, last_id: names.at(-1) ?? null };
}
