import { Document, isScalar, type YAMLMap } from 'yaml';
import { readDocument } from '../../config/document.js';
import { readText } from '../../config/files.js';
import { ConfigError } from '../../config/index.js';
import { adviceFor } from './advice.js';
import { cacheOf } from './cache.js';
import { deploymentsOf } from './deployments.js';
import { Guardrails } from './guardrails.js';
import { majorLines, minorLines, type Note } from './notes.js';
import { Providers } from './providers.js';
import { routesOf } from './routes.js';
import { compact, type Fields, Section } from './section.js';
import { settingsOf } from './settings.js';

const HEADING = [
  'Imported from a LiteLLM config. Set its variables, and run `understudy check`.',
  'docs/guides/litellm.md says what changes for callers.',
];
const COMMENTS: Record<string, string> = {
  providers: 'One for each address and key. Limits belong to a provider.',
  routes: 'One for each model_name, in order of preference. A group shares its load.',
  defaults: 'Settings for every route. `attempts` counts the first try.',
  clients: 'Who may call. `understudy key` makes a key for each team.',
  admin_key: 'Opens the status page. It must differ from every key of a client.',
  passthrough: 'Takes files, batches and any other call that names no model.',
  redis: 'Shares cooldowns, limits and the cache between replicas.',
  ledger: 'Records spend, for `understudy usage` and for budgets.',
  notify: 'Is told of dead keys, outages and budgets.',
};

/**
 * Prints our config for LiteLLM's, and on standard error all that it could not carry over. Whatever is not known
 * to be harmless comes first there, and heads the config too.
 */
export async function importConfig(file: string): Promise<void> {
  const text = await readText(file);
  if (text === undefined) throw new ConfigError(`${file}: there is no such file.`);
  const notes: Note[] = [];
  // Of a repeated key, LiteLLM reads the last.
  const config = convert(new Section('', readDocument(text, file, { uniqueKeys: false }).input, notes));
  const major = majorLines(notes);
  if (config) process.stdout.write(commented(config, major));
  if (notes.length > 0) console.error(paragraphs(major, minorLines(notes)));
  if (!config)
    throw new ConfigError(
      `${file}: its model_list has no model to import. Models in LiteLLM's database must be written out first.`,
    );
}

function convert(top: Section): Fields | undefined {
  const [router, litellm, general] = ['router', 'litellm', 'general'].map((name) =>
    top.section(`${name}_settings`),
  ) as [Section, Section, Section];
  const cacheParams = litellm.section('cache_params');
  const guardrails = new Guardrails(top);
  const providers = new Providers(enforcesRates(router));
  const deployments = deploymentsOf(top, providers, guardrails);
  const cache = cacheOf(litellm, cacheParams);
  const parts = { top, router, litellm, general, cacheParams, providers, guardrails, cache };
  const routes = routesOf(deployments, parts);
  const settings = settingsOf(parts);
  guardrails.finish();
  top.finish(adviceFor);
  return deployments.length > 0 ? compact({ providers: providers.byName, routes, ...settings }) : undefined;
}

function enforcesRates(router: Section): boolean {
  const checks = router.list('optional_pre_call_checks');
  const others = checks.filter((name) => name !== 'enforce_model_rate_limits');
  for (const name of others) router.note(`optional_pre_call_checks (${name})`, adviceFor(String(name)));
  return others.length < checks.length;
}

const paragraphs = (...groups: string[][]) =>
  groups.flatMap((lines) => (lines.length > 0 ? lines.join('\n') : [])).join('\n\n');

function commented(config: Fields, major: string[]): string {
  const document = new Document(config, { aliasDuplicateObjects: false });
  document.commentBefore = paragraphs(HEADING, major).replace(/^/gm, ' ');
  for (const [index, { key }] of (document.contents as YAMLMap).items.entries()) {
    if (!isScalar(key)) continue;
    const comment = COMMENTS[String(key.value)];
    key.spaceBefore = index > 0;
    if (comment) key.commentBefore = ` ${comment}`;
  }
  return document.toString({ lineWidth: 0 });
}
