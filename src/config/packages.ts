// The clouds' and tracing's libraries are most of a full install, so they are optional peers of this package.
import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join, sep } from 'node:path';
import { type Config, type Identity, isCloud, type Provider } from '../core/index.js';
import { ConfigError } from './problems.js';

const SIGN_IN: Record<Identity['kind'], string[]> = {
  aws: ['@aws-sdk/credential-provider-node', '@smithy/signature-v4'],
  google: ['google-auth-library'],
  entra: ['@azure/identity'],
};

const TRACING = [
  '@opentelemetry/core',
  '@opentelemetry/exporter-trace-otlp-http',
  '@opentelemetry/exporter-trace-otlp-proto',
  '@opentelemetry/resources',
  '@opentelemetry/sdk-trace-base',
];

const require = createRequire(import.meta.url);
const MANIFEST = 'understudy-proxy/package.json';
const ROOT = dirname(require.resolve(MANIFEST));

function packagesOf({ type, keySource }: Provider): string[] {
  return [
    ...(type === 'bedrock' ? ['@smithy/eventstream-codec'] : []),
    ...(isCloud(keySource) ? SIGN_IN[keySource.kind] : []),
  ];
}

/** Node remembers a failure to resolve a package, so asking it would make a reload fail even after the install. */
function isMissing(name: string): boolean {
  for (let folder = ROOT; !existsSync(join(folder, 'node_modules', name)); folder = dirname(folder))
    if (folder === dirname(folder)) return true;
  return false;
}

const forShell = (path: string) =>
  /^[\w./:@-]+$/.test(path) ? path : sep === '/' ? `'${path.replaceAll("'", "'\\''")}'` : `"${path}"`;

/** The command that puts the tested versions of these packages where this copy of the proxy will find them. */
function installCommand(names: readonly string[]): string {
  const [above = ROOT, inside] = ROOT.split(`${sep}node_modules${sep}`);
  // A clone has them among its development dependencies.
  if (inside === undefined) return `npm install --include=dev --prefix ${forShell(ROOT)}`;
  const { devDependencies } = require(MANIFEST);
  const specs = names.map((name) => `${name}@${devDependencies[name]}`).join(' ');
  if (existsSync(join(above, 'package.json'))) return `npm install ${specs} --prefix ${forShell(above)}`;
  // Global packages are in PREFIX/lib/node_modules, and on Windows in PREFIX/node_modules.
  const prefix = basename(above) === 'lib' ? dirname(above) : above;
  return `npm install --global ${specs} --prefix ${forShell(prefix)}`;
}

function complaint(subject: string, missing: readonly string[]): string {
  return `Packages that ${subject} needs are not installed. Run: ${installCommand(missing)}`;
}

/** Throws a `ConfigError` with one command that installs all that the config's providers lack. */
export function checkPackages({ providers }: Config): void {
  const lacking = [...providers.values()].filter((provider) => packagesOf(provider).some(isMissing));
  if (lacking.length === 0) return;
  const missing = new Set(lacking.flatMap(packagesOf).filter(isMissing));
  const names = lacking.map(({ name }) => `"${name}"`).join(', ');
  throw new ConfigError(complaint(`this config (${names})`, [...missing]));
}

/** Says how to install tracing's packages, if any is missing. */
export function missingForTracing(): string | undefined {
  const missing = TRACING.filter(isMissing);
  return missing.length > 0 ? complaint('tracing', missing) : undefined;
}
