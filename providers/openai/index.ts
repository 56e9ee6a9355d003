import type { JsonObject, Key, Quirks, Wire } from '../../src/core/index.js';
import { fixFields, nameTokenLimit } from './fields.js';
import { fixHistory } from './history.js';
import { pathOf } from './paths.js';
import { remedy } from './remedy.js';

/** OpenAI's API and those modelled on it. A request that needs no fix changes only in its `model`. */
export const openai: Wire = {
  lacks: () => undefined,
  request({ endpoint, stream, body, target, key, limitNameIsKnown }) {
    const edits: JsonObject = { model: target.model };
    if (endpoint === 'chat') {
      if (!limitNameIsKnown) nameTokenLimit(edits, body, target);
      fixFields(edits, body, target, stream);
      const messages = fixHistory(body, target);
      if (messages) edits.messages = messages;
    }
    return {
      path: pathOf(endpoint, target),
      headers: credentials(key, target.provider.quirks),
      body: body.with(edits).packets(),
    };
  },
  remedy,
};

function credentials({ secret }: Key, { keyHeader }: Quirks): Record<string, string> {
  if (!secret) return {};
  return keyHeader && !isJwt(secret) ? { [keyHeader]: secret } : { authorization: `Bearer ${secret}` };
}

/** Such as a Microsoft Entra token, which Azure takes only as a bearer token. */
const isJwt = (secret: string) => secret.startsWith('eyJ') && secret.split('.').length === 3;
