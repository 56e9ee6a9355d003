// A tool loop on Google's SDK. Usage: node google.mjs MODEL PROMPT
import { execFileSync } from 'node:child_process';
import { GoogleGenAI, Type } from '@google/genai';

const [model, prompt] = process.argv.slice(2);
const parameters = { type: Type.OBJECT, properties: { ticket: { type: Type.STRING } }, required: ['ticket'] };
const config = {
  tools: [{ functionDeclarations: [{ name: 'stamp', description: 'Stamps a ticket.', parameters }] }],
  thinkingConfig: { includeThoughts: true, thinkingLevel: 'LOW' },
};
const contents = [{ role: 'user', parts: [{ text: prompt }] }];
const { models } = new GoogleGenAI({});

function run({ functionCall: { id, name, args } }) {
  const output = execFileSync('sh', ['stamp.sh', args.ticket], { encoding: 'utf8' });
  return { functionResponse: { id, name, response: { output } } };
}

for (;;) {
  const parts = [];
  for await (const chunk of await models.generateContentStream({ model, contents, config }))
    parts.push(...chunk.candidates[0].content.parts);
  const text = parts.map((part) => (part.thought ? '' : (part.text ?? ''))).join('');
  const calls = parts.filter((part) => part.functionCall);
  if (calls.length === 0) {
    console.log(text);
    break;
  }
  contents.push({ role: 'model', parts: [{ text }, ...calls] }, { role: 'user', parts: calls.map(run) });
}
