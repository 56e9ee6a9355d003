export { geminiTarget } from './target/index.js';
