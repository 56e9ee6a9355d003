import type { Host } from '../../src/core/index.js';
import { azure } from './azure.js';
import { direct } from './direct.js';

/** The host of a provider of this type. */
export const hostOf = (type: string): Host => (type === 'azure' ? azure : direct);
