import { cache } from './cache.js';
import { resume, stream } from './counting.js';
import { image, reasoning, schema } from './questions.js';
import type { Task } from './task.js';
import { tools } from './tools.js';

/** The plainest comes first, since a target that cannot answer it is asked nothing more. */
export const TASKS: readonly Task[] = [stream, tools, reasoning, image, schema, cache, resume];
