import { EnvHttpProxyAgent } from 'undici';
import type { Config } from '../../core/index.js';
import { proxiesIn } from '../../transport/environment.js';
import type { Feature, FeatureHost } from '../feature.js';
import { KeySet } from './key-set.js';
import { Verifier } from './verifier.js';

/** Lets clients take signed tokens as their keys. */
export function tokens(host: FeatureHost): Feature {
  const dispatcher = new EnvHttpProxyAgent({ ...proxiesIn(host.env), proxyTunnel: false });
  // Key sets outlive a reload, so that one during an identity provider's outage locks no one out.
  const keySets = new Map<string, KeySet>();
  const verifiers = new WeakMap<Config, Verifier>();

  function keySetAt(url: string): KeySet {
    const keySet = keySets.get(url) ?? new KeySet(url, dispatcher, host);
    keySets.set(url, keySet);
    return keySet;
  }

  return {
    verifyToken(token, config) {
      const verifier = verifiers.get(config) ?? new Verifier(config, keySetAt, host.clock);
      verifiers.set(config, verifier);
      return verifier.verify(token);
    },
    close: () => dispatcher.destroy(),
  };
}
