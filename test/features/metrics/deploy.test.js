import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { DASHBOARD_FILE, dashboardJson } from '../../../deploy/grafana/dashboard.js';
import { findProgram, scratchFolder } from '../../support/process.js';
import { startProxy } from '../../support/proxy.js';

const DEPLOY = fileURLToPath(new URL('../../../deploy', import.meta.url));
const read = (path) => readFileSync(join(DEPLOY, path), 'utf8');
const promtool = findProgram('promtool');

const RULE_TESTS = readdirSync(join(DEPLOY, 'prometheus')).filter((name) => name.endsWith('.test.yaml'));
const ALERTS = parse(read('prometheus/rules.yaml'))
  .groups.flatMap(({ rules }) => rules)
  .filter(({ alert }) => alert);

test("the dashboard's JSON is what `node deploy/grafana/generate.js` writes", () => {
  expect(readFileSync(DASHBOARD_FILE, 'utf8')).toBe(dashboardJson());
});

test.skipIf(!promtool).each([
  ['the config and the rules', ['check', 'config', 'prometheus.yaml']],
  ["the rules' tests", ['test', 'rules', ...RULE_TESTS]],
])('promtool passes %s', { timeout: 60_000 }, (_, args) => {
  const { status, stdout, stderr } = spawnSync(promtool, args, { cwd: join(DEPLOY, 'prometheus') });
  expect(status, `${stdout}${stderr}`).toBe(0);
});

test.each(ALERTS)('$alert has a runbook, and is tested both firing and quiet', ({ alert, annotations }) => {
  expect(annotations.runbook).toBe(`docs/alerts.md#${alert.toLowerCase()}`);
  expect(read('../docs/alerts.md')).toContain(`\n### ${alert}\n`);
  const fires = RULE_TESTS.flatMap((name) => parse(read(`prometheus/${name}`)).tests)
    .flatMap((group) => group.promql_expr_test)
    .filter(({ expr }) => expr.includes(`"${alert}"`))
    .map((check) => check.exp_samples.length > 0);
  expect(new Set(fires)).toEqual(new Set([true, false]));
});

test("the compose file's mounts exist, and its variables are enough for the proxy's config", async () => {
  const { services } = parse(read('compose.yaml'));
  const sources = Object.values(services).flatMap(({ volumes }) =>
    volumes.map((mount) => mount.split(':')[0]),
  );
  expect(sources.filter((source) => source.startsWith('.') && !existsSync(join(DEPLOY, source)))).toEqual([]);

  const isRequired = (value) => value.includes(':?');
  const variables = Object.entries(services.understudy.environment);
  const env = Object.fromEntries(
    variables.map(([name, value]) => [name, isRequired(value) ? `a-${name}` : '']),
  );
  const proxy = await startProxy(
    { ...parse(read('proxy.yaml')), ledger: join(scratchFolder(), 'usage.db') },
    { env },
  );
  expect(await proxy.metric('keys_ready', { provider: 'openai' })).toBeGreaterThan(0);
});
