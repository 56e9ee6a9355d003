import { z } from 'zod';
import { listOf } from './values.js';

export const notify = listOf(z.url({ protocol: /^https?$/ }));
