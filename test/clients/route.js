import { startServing } from '../support/process.js';
import { startVendor, VENDORS } from './vendors/index.js';

/** The built proxy, with a client's route to two vendors. `faults` are the primary's and the backup's. */
export async function startRoute(client, { faults, route, model }) {
  const vendors = client.vendors.map((name) => VENDORS[name]);
  const [primary, backup] = await Promise.all(
    vendors.map((vendor, at) => startVendor(vendor, faults[at], model)),
  );
  const targets = [`primary/${vendors[0].model}`, `backup/${vendors[1].model}`];
  const proxy = await startServing({
    providers: { primary: primary.provider, backup: backup.provider },
    routes: { [client.model]: { targets, retry: { attempts: 1 }, ...client.route, ...route } },
  });
  return {
    url: proxy.url,
    primary,
    backup,
    /** Stops the proxy, and gives the log's line for each request that the client made. */
    async requests() {
      proxy.child.kill('SIGTERM');
      await proxy.exited;
      const lines = proxy
        .output()
        .match(/^\{.*/gm)
        .map((line) => JSON.parse(line));
      return lines.filter(({ msg }) => msg === 'request');
    },
  };
}

/** A request's attempts in words: `primary connection, backup ok by resume`. */
export function storyOf({ attempts, rescues = [] }) {
  const steps = attempts.map(({ target, result }) => `${target.split('/')[0]} ${result}`);
  return [steps.join(', '), ...rescues].join(' by ');
}
