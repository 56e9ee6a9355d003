import type { Cause } from '../shape.js';
import { type Child, h } from './dom.js';
import { words } from './format.js';

export type Tone = 'ok' | 'saved' | 'warn' | 'bad' | 'drill' | 'quiet';

export const tag = (tone: Tone, text: string): Element => h(`span.tag.${tone}`, text);

export const drillTag = (injected: boolean): Child => injected && tag('drill', 'drill');

export const causeTags = ({ reason, injected }: Cause, tone: Tone): Child => [
  tag(tone, words(reason)),
  drillTag(injected),
];

export const section = (id: string, title: string, aside: Child, ...body: Child[]): Element =>
  h('section', { id }, h('header', h('h2', title), aside), body);

export const actionButton = (label: string, path: string): Element =>
  h('button', { type: 'button', 'data-action': path }, label);
