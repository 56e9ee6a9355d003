export { usualFolder, usualLedger } from './home.js';
export {
  type ConfigSource,
  configFrom,
  DEFAULT_FILE,
  type LoadedConfig,
  loadAdminKey,
  loadConfig,
  loadDraft,
  loadLedger,
  pathsOf,
  readSources,
  type Sources,
} from './load.js';
export { ConfigError } from './problems.js';
export { type ResolveOptions, resolveConfig } from './resolve.js';
export type { ConfigInput } from './schema/index.js';
