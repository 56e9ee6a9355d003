// Reads a stream as the AI SDK's guide does. It prints what it read, and what was thrown and reported.
import { openai } from '@ai-sdk/openai';
import { streamText } from 'ai';

const [model, prompt, dialect] = process.argv.slice(2);
const seen = { read: '' };
const onError = ({ error }) => {
  seen.reported = error.message ?? error.error?.message;
};
try {
  const { textStream } = streamText({ model: openai[dialect](model), prompt, onError });
  for await (const text of textStream) seen.read += text;
} catch (error) {
  seen.thrown = error.name;
}
console.log(JSON.stringify(seen));
