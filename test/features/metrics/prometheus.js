// A real Prometheus, on the config and the rules of deploy/.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse, stringify } from 'yaml';
import { freePort, scratchFolder, startProgram } from '../../support/process.js';
import { ADMIN_KEY } from '../../support/proxy.js';

const deployed = (name) => fileURLToPath(new URL(`../../../deploy/prometheus/${name}`, import.meta.url));

/** Scrapes the proxies at `urls`, often, until the test ends. */
export async function startPrometheus(program, urls) {
  const config = parse(readFileSync(deployed('prometheus.yaml'), 'utf8'));
  config.global = { scrape_interval: '500ms', evaluation_interval: '1s' };
  config.rule_files = config.rule_files.map(deployed);
  config.scrape_configs[0].static_configs = [{ targets: urls.map((url) => new URL(url).host) }];
  config.scrape_configs[0].authorization = { credentials: ADMIN_KEY };
  const folder = scratchFolder();
  writeFileSync(join(folder, 'prometheus.yaml'), stringify(config));
  const address = `127.0.0.1:${await freePort()}`;
  const flags = [
    '--config.file=prometheus.yaml',
    '--storage.tsdb.path=data',
    `--web.listen-address=${address}`,
  ];
  startProgram(program, flags, { cwd: folder });

  async function api(path, params) {
    const reply = await (
      await fetch(`http://${address}/api/v1/${path}?${new URLSearchParams(params)}`)
    ).json();
    if (reply.status !== 'success') throw new Error(`${reply.error}: ${params?.query}`);
    return reply.data;
  }
  return {
    api,
    /** The value of each series, now. */
    now: async (query) => (await api('query', { query })).result.map(({ value }) => Number(value[1])),
    /** Every value of every series over the last half minute. */
    async lately(query) {
      const end = Date.now() / 1000;
      const { result } = await api('query_range', { query, start: end - 30, end, step: 1 });
      return result.flatMap(({ values }) => values.map(([, value]) => Number(value)));
    },
  };
}
