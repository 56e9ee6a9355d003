import { createRequire } from 'node:module';

export const VERSION: string = createRequire(import.meta.url)('understudy-proxy/package.json').version;
