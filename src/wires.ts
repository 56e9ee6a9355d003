import { anthropic } from '../providers/anthropic/index.js';
import { gemini } from '../providers/gemini/index.js';
import { openai } from '../providers/openai/index.js';
import type { Preset, Wire } from './core/index.js';

export const WIRES: Readonly<Record<Preset['wire'], Wire>> = { openai, anthropic, gemini };
