import { openai } from '../providers/openai/index.js';
import type { Preset, Wire } from './core/index.js';

export const WIRES: Readonly<Record<Preset['wire'], Wire>> = { openai, anthropic: openai, gemini: openai };
