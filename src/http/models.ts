import type { Client, Config } from '../core/index.js';

/** A pattern is no name to ask for, so the model behind it is listed instead, if it names one. */
export function modelNames({ routes }: Config, client: Client): string[] {
  const allowed = [...routes.values()].filter(({ name }) => client.routes?.includes(name) ?? true);
  const names = allowed.flatMap(({ name, targets }) => (name === '*' ? (targets[0]?.model ?? []) : name));
  return [...new Set(names)].filter((name) => !name.includes('*'));
}
