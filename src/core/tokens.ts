import type { Body } from './body.js';

/** The tokens of a chat request's messages and tools, before any calibration. */
export function estimatePrompt(body: Body): number {
  return body.roughTokens;
}
