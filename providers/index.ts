import type { Preset, Wire } from '../src/core/index.js';
import { anthropic } from './anthropic/index.js';
import { gemini } from './gemini/index.js';
import { openai } from './openai/index.js';

export const WIRES: Readonly<Record<Preset['wire'], Wire>> = { openai, anthropic, gemini };
