export { GEMINI_PATHS, geminiPath } from './paths.js';
export { geminiTarget } from './target/index.js';
