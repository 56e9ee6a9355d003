export { chatEndpoint } from './caller/index.js';
export { chatTarget } from './target/index.js';
