/** A dialect's path with the query of the base URL, before any of its own. */
export function withQuery(path: string, query: string): string {
  if (!query) return path;
  const own = path.indexOf('?');
  return own < 0 ? path + query : `${path.slice(0, own)}${query}&${path.slice(own + 1)}`;
}
