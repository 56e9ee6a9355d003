// The primary reads the config's files, and hands their text to the workers. So all of them serve one config, and a
// worker that starts later is not affected by an edit that has not been reloaded, or that was refused.
import { readText } from '../config/files.js';
import { ConfigError, type ConfigSource, pathsOf } from '../config/index.js';

export interface ConfigFiles {
  readonly source: ConfigSource;
  /** By path. A file that is missing is undefined. */
  readonly texts: ReadonlyMap<string, string | Error | undefined>;
}

export async function readConfigFiles(source: ConfigSource): Promise<ConfigFiles> {
  const read = async (path: string) => [path, await readText(path).catch((error: Error) => error)] as const;
  return { source, texts: new Map(await Promise.all(pathsOf(source).map(read))) };
}

/** A source that reads these texts in place of the disk. */
export function sourceOf({ source, texts }: ConfigFiles): ConfigSource {
  return {
    ...source,
    async read(path) {
      const text = texts.get(path);
      if (text instanceof Error) throw new ConfigError(text.message);
      return text;
    },
  };
}
