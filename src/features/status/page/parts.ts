import type { Cause } from '../shape.js';
import { type Child, h } from './dom.js';
import { words } from './format.js';
import { view } from './view.js';

export type Tone = 'ok' | 'saved' | 'warn' | 'bad' | 'drill' | 'quiet';

export const tag = (tone: Tone, text: string): Element => h(`span.tag.${tone}`, text);

export const drillTag = (injected: boolean): Child => injected && tag('drill', 'drill');

export const causeTags = ({ reason, injected }: Cause, tone: Tone): Child => [
  tag(tone, words(reason)),
  drillTag(injected),
];

export const section = (id: string, title: string, aside: Child, ...body: Child[]): Element =>
  h('section', { id }, h('header', h('h2', title), aside), body);

/**
 * A button for an action. Its fixed `data-id` makes `patch` reuse the element, and so keep the focus, when
 * the label changes.
 */
export const actionButton = (label: string, path: string, more: Record<string, string> = {}): Element =>
  h('button', { type: 'button', 'data-id': 'action', 'data-action': path, ...more }, label);

/** A button that shows or hides what follows it. That is made only while it is shown. */
export function fold(id: string, label: Child, content: () => Child, tagName = 'li'): Child {
  const isOpen = view.unfolded.has(id);
  const button = h('button', { type: 'button', 'data-fold': id, 'aria-expanded': String(isOpen) }, label);
  return [h(`${tagName}.fold`, { 'data-id': `fold ${id}` }, button), isOpen && content()];
}
