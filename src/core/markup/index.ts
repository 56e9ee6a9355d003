export { type Head, headAt, OPENING, OPENING_TAGS, WRAPPER_END } from './forms.js';
export * from './leaks.js';
export { Quoting } from './quoting.js';
