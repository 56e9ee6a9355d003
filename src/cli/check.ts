import { loadConfig } from '../config/index.js';
import { jsonSchema } from '../config/json-schema.js';
import { checkPackages, missingForTracing } from '../config/packages.js';
import { warningsOf } from '../config/warnings.js';
import { wantsTracing } from '../features/tracing/settings.js';
import { outline } from './outline.js';

/** Validates a config and prints what it serves. It calls no provider and runs no `key_command`. */
export async function check(options: { config?: string; schema?: boolean } = {}): Promise<void> {
  if (options.schema) return console.log(jsonSchema());
  const { config, file, env } = await loadConfig({ file: options.config });
  checkPackages(config);
  const tracing = wantsTracing(env) ? missingForTracing() : undefined;
  const paragraphs = [
    ...outline(config),
    warningsOf(config)
      .concat(tracing ?? [])
      .map((warning) => `Warning: ${warning}`),
    [
      file
        ? `${options.config ?? file} is valid.`
        : 'There is no config file. The environment is enough to serve.',
    ],
  ];
  console.log(
    paragraphs
      .filter((lines) => lines.length > 0)
      .map((lines) => lines.join('\n'))
      .join('\n\n'),
  );
}
