import { type Body, isObject, type JsonObject, type Target } from '../../src/core/index.js';
import { refusesMaxTokens } from './models.js';

/** Adds to `edits` the move of the token limit to the name that this target is thought to want. */
export function nameTokenLimit(edits: JsonObject, body: Body, { provider, model }: Target): void {
  if (provider.quirks.currentOpenAi) {
    if (body.has('max_tokens') && refusesMaxTokens(model)) {
      edits.max_completion_tokens = body.get('max_completion_tokens') ?? body.get('max_tokens');
      edits.max_tokens = undefined;
    }
  } else if (body.has('max_completion_tokens') && !refusesMaxTokens(model)) {
    edits.max_tokens = body.get('max_completion_tokens') ?? body.get('max_tokens');
    edits.max_completion_tokens = undefined;
  }
}

/** Adds to `edits` what else this target needs changed at the top level of a chat request. */
export function fixFields(edits: JsonObject, body: Body, { provider }: Target, stream: boolean): void {
  const { renames, drops } = provider.quirks;
  if (stream && provider.streamUsage) {
    const given = body.get('stream_options');
    const options = isObject(given) ? given : {};
    if (options.include_usage !== true) edits.stream_options = { ...options, include_usage: true };
  }

  if (renames) {
    for (const [from, to] of Object.entries(renames)) {
      if (!body.has(from)) continue;
      edits[from] = undefined;
      if (!body.has(to)) edits[to] = body.get(from);
    }
  }
  if (drops) for (const name of drops) edits[name] = undefined;
}
