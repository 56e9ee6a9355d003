import { startProxy } from '../support/proxy.js';
import { startVendor, VENDORS } from './vendors/index.js';

/**
 * The proxy, with a client's route to two vendors that serve `model`. `faults` and `windows` are the primary's and the
 * backup's. Unless `route` says otherwise, each turn begins at the primary.
 */
export async function startRoute(
  client,
  model,
  { faults = [], route = { resume: true }, windows = [] } = {},
) {
  const vendors = client.vendors.map((name, at) => ({ ...VENDORS[name], window: windows[at] }));
  const [primary, backup] = await Promise.all(
    vendors.map((vendor, at) => startVendor(vendor, model, faults[at])),
  );
  const targets = [`primary/${vendors[0].model}`, `backup/${vendors[1].model}`];
  const { url, logs } = await startProxy({
    providers: { primary: primary.provider, backup: backup.provider },
    routes: {
      [client.model]: { targets, retry: { attempts: 1 }, stay_for: false, ...client.route, ...route },
    },
  });
  return {
    url,
    primary,
    backup,
    /** The attempts for each request that the client made, in words: `primary connection, backup ok by resume`. */
    stories: () => logs.filter(({ msg }) => msg === 'request').map(storyOf),
    /** What the vendors found wrong with the proxy's requests. */
    refusals: () => [...primary.refusals, ...backup.refusals],
  };
}

function storyOf({ attempts = [], rescues = [], error }) {
  const steps = attempts.map(({ target, result }) => `${target.split('/')[0]} ${result}`);
  return [steps.join(', ') || error, ...rescues].join(' by ');
}
