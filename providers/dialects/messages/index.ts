export { messagesEndpoint } from './caller/index.js';
export { messagesTarget } from './target/index.js';
