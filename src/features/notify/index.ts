import { setTimeout as sleep } from 'node:timers/promises';
import { EnvHttpProxyAgent } from 'undici';
import { proxiesIn } from '../../transport/environment.js';
import type { Feature, FeatureHost } from '../feature.js';
import { Notifier } from './notifier.js';
import { Webhook } from './webhook.js';

const LOOK_EVERY_MS = 1000;
const MAX_CLOSE_MS = 2000;

/** Tells webhooks of incidents. It runs on a timer of its own, so no request waits for it. */
export function notify(host: FeatureHost): Feature {
  const notifier = new Notifier(host);
  const dispatcher = new EnvHttpProxyAgent({ ...proxiesIn(host.env), proxyTunnel: false });
  const hooks = new Map<string, Webhook>();

  function followConfig(): void {
    const { notify: urls } = host.config;
    for (const [url, hook] of hooks) {
      if (urls.includes(url)) continue;
      hook.stop();
      hooks.delete(url);
    }
    for (const url of urls) {
      // A hook's URL is its password, so the log names it by its place in the list.
      const onLost = (cause: string) =>
        host.log.warn({ hook: host.config.notify.indexOf(url) + 1 || undefined, cause }, 'notification lost');
      if (!hooks.has(url)) hooks.set(url, new Webhook(url, dispatcher, onLost));
    }
  }

  async function tell(isLast: boolean): Promise<void> {
    if (hooks.size === 0) return;
    for (const text of await notifier.messages({ isLast }))
      for (const hook of hooks.values()) hook.send(text);
  }

  let looking = Promise.resolve();
  const look = (isLast: boolean) => {
    looking = looking.then(() => tell(isLast)).catch((error) => host.crashed(error));
    return looking;
  };
  const timer = setInterval(look, LOOK_EVERY_MS, false).unref();
  followConfig();

  return {
    reloaded() {
      followConfig();
      notifier.incidents.reloaded();
    },
    async close() {
      clearInterval(timer);
      const sent = () => Promise.all([...hooks.values()].map(({ idle }) => idle));
      await Promise.race([look(true).then(sent), sleep(MAX_CLOSE_MS, undefined, { ref: false })]);
      for (const hook of hooks.values()) hook.stop();
      await dispatcher.destroy();
      await sent();
    },
  };
}
