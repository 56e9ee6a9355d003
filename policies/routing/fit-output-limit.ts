import { dialectFor, type Editor, withinLimit } from '../../src/core/index.js';

/** Lowers a token limit that the model is known to refuse, which saves the attempt that would find that out. */
export const fitOutputLimit: Editor = {
  edit(context, target, body) {
    const { endpoint, model } = context.call;
    const fitted = withinLimit(body, target.profile.outputLimit, endpoint);
    if (fitted === body) return undefined;
    // A request that was written for this very model, in its own API, may know of a beta that lifts the limit.
    const isOwn = model === target.model && dialectFor(context, target)?.name === endpoint.name;
    return isOwn ? undefined : { kind: 'revision', body: fitted };
  },
};
