export {
  type ConfigSource,
  DEFAULT_FILE,
  type LoadedConfig,
  loadAdminKey,
  loadConfig,
  loadDraft,
  loadLedger,
} from './load.js';
export { ConfigError } from './problems.js';
export { type ResolveOptions, resolveConfig } from './resolve.js';
export type { ConfigInput } from './schema/index.js';
