export { responsesEndpoint } from './caller/index.js';
export { responsesTarget } from './target/index.js';
