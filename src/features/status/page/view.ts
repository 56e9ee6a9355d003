import type { RequestHistory } from '../shape.js';

export type Filter = 'all' | Exclude<RequestHistory['outcome'], 'success' | 'running'>;

/** What the reader has chosen to see. */
export const view = {
  filter: 'all' as Filter,
  routeQuery: '',
  unfolded: new Set<string>(),
};
