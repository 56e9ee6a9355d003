import { Document, isScalar, type YAMLMap } from 'yaml';
import { readDocument } from '../../config/document.js';
import { readText } from '../../config/files.js';
import { ConfigError } from '../../config/index.js';
import { printable } from '../../core/printable.js';
import { adviceFor } from './advice.js';
import { deploymentOf } from './deployments.js';
import { Providers } from './providers.js';
import { routesOf } from './routes.js';
import { compact, type Loss, Section } from './section.js';
import { settingsOf } from './settings.js';

const HEADING = ' Imported from a LiteLLM config. Set its variables, and run `understudy check`.';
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

/** Prints our config for LiteLLM's, and on standard error all that it could not carry over. */
export async function importConfig(file: string): Promise<void> {
  const text = await readText(file);
  if (text === undefined) throw new ConfigError(`${file}: there is no such file.`);
  const losses: Loss[] = [];
  const config = convert(new Section('', readDocument(text, file).input, losses));
  if (config) process.stdout.write(commented(config));
  if (losses.length > 0)
    console.error(['Not carried over, or not as it was:', ...linesOf(losses)].join('\n'));
  if (!config)
    throw new ConfigError(
      `${file}: its model_list has no model to import. Models in LiteLLM's database must be written out first.`,
    );
}

function convert(top: Section): Record<string, unknown> | undefined {
  const providers = new Providers();
  const deployments = top.sections('model_list').flatMap((entry) => deploymentOf(entry, providers) ?? []);
  const [router, litellm, general] = ['router', 'litellm', 'general'].map((name) =>
    top.section(`${name}_settings`),
  ) as [Section, Section, Section];
  const routes = routesOf(deployments, [router, litellm]);
  const settings = settingsOf({ top, router, litellm, general }, providers);
  top.finish(adviceFor);
  return deployments.length > 0 ? compact({ providers: providers.byName, routes, ...settings }) : undefined;
}

function commented(config: Record<string, unknown>): string {
  const document = new Document(config, { aliasDuplicateObjects: false });
  document.commentBefore = HEADING;
  for (const [index, { key }] of (document.contents as YAMLMap).items.entries()) {
    if (!isScalar(key)) continue;
    const comment = COMMENTS[String(key.value)];
    key.spaceBefore = index > 0;
    if (comment) key.commentBefore = ` ${comment}`;
  }
  return document.toString({ lineWidth: 0 });
}

/** The same loss in many models takes one line. */
function linesOf(losses: readonly Loss[]): string[] {
  const alike = new Map<string, Loss[]>();
  for (const loss of losses) {
    const kind = loss.place.replace(/\[\d+\]/, '') + loss.advice;
    alike.set(kind, [...(alike.get(kind) ?? []), loss]);
  }
  return [...alike.values()].map(([first, ...others]) => {
    const { place, advice } = first as Loss;
    return printable(`- ${place}${others.length > 0 ? ` (and ${others.length} more)` : ''}: ${advice}`);
  });
}
