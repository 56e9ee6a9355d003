import type { RequestHistory } from '../shape.js';
import { ask } from './api.js';
import { element, h } from './dom.js';
import { section } from './parts.js';
import { headline, particulars } from './requests.js';

const field = element<HTMLInputElement>('request-id');
const found = element('found');
let latestSearch = 0;

export function clearSearch(): void {
  latestSearch++;
  field.value = '';
  found.replaceChildren();
}

async function search(): Promise<void> {
  // An id is often copied from a log with its quotes.
  const id = field.value.trim().replace(/^"(.+)",?$/, '$1');
  if (!id) return clearSearch();
  const turn = ++latestSearch;
  const content = await ask<RequestHistory>('GET', `/status/requests/${encodeURIComponent(id)}`).then(
    (history) => [h('div.line', headline(history)), particulars(history, Date.now())],
    (error: Error) => h('p.empty', error.message),
  );
  if (turn !== latestSearch) return;
  const close = h('button', { type: 'button' }, 'Close');
  close.addEventListener('click', () => {
    clearSearch();
    field.focus();
  });
  found.replaceChildren(
    section('result', 'Search', [h('code.note', id), close], h('div.card.requests', content)),
  );
}

element('search').addEventListener('submit', (event) => {
  event.preventDefault();
  search();
});
field.addEventListener('input', () => field.value || clearSearch());
