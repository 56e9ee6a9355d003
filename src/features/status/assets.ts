import { readdir, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { extname, join } from 'node:path';

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.svg': 'image/svg+xml',
};

export interface Asset {
  readonly type: string;
  readonly text: string;
}

/** The page's built files, by name. They are found from the package's root, so that source finds them too. */
export async function loadAssets(): Promise<Map<string, Asset>> {
  const manifest = createRequire(import.meta.url).resolve('understudy-proxy/package.json');
  const folder = join(manifest, '../dist/src/features/status/page');
  const assets = new Map<string, Asset>();
  for (const name of await readdir(folder)) {
    const type = TYPES[extname(name)];
    if (type) assets.set(name, { type, text: await readFile(join(folder, name), 'utf8') });
  }
  return assets;
}
