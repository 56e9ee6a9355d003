// An agent as the AI SDK's guide writes one, with no handling of errors. It prints its final answer.
import { execFileSync } from 'node:child_process';
import { anthropic } from '@ai-sdk/anthropic';
import { openai } from '@ai-sdk/openai';
import { stepCountIs, streamText, tool } from 'ai';
import { z } from 'zod';

const [model, prompt, dialect] = process.argv.slice(2);
const provider = { responses: openai, chat: openai.chat, messages: anthropic }[dialect];
const stamp = tool({
  description: 'Stamps a ticket, and gives a receipt.',
  inputSchema: z.object({ ticket: z.string() }),
  execute: ({ ticket }) => execFileSync('sh', ['stamp.sh', ticket], { encoding: 'utf8' }),
});

const result = streamText({ model: provider(model), prompt, tools: { stamp }, stopWhen: stepCountIs(4) });
for await (const _ of result.textStream);
console.log((await result.steps).at(-1).text);
