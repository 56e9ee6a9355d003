// An agent as the Agents SDK's guide writes one. It prints its final answer.
import { execFileSync } from 'node:child_process';
import { Agent, run, tool } from '@openai/agents';
import { z } from 'zod';

const [model, prompt] = process.argv.slice(2);
const stamp = tool({
  name: 'stamp',
  description: 'Stamps a ticket, and gives a receipt.',
  parameters: z.object({ ticket: z.string() }),
  execute: ({ ticket }) => execFileSync('sh', ['stamp.sh', ticket], { encoding: 'utf8' }),
});
const agent = new Agent({ name: 'Purser', instructions: 'Be brief.', model, tools: [stamp] });

const result = await run(agent, prompt, { stream: true });
for await (const _ of result);
await result.completed;
console.log(result.finalOutput);
