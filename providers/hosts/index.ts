import type { Host } from '../../src/core/index.js';
import { azure } from './azure.js';
import { bedrock } from './bedrock.js';
import { direct } from './direct.js';
import { vertex } from './vertex.js';

const HOSTS: Readonly<Record<string, Host>> = { azure, bedrock, vertex };

/** The host of a provider of this type. */
export const hostOf = (type: string): Host => HOSTS[type] ?? direct;
