import { z } from 'zod';
import { CAPABILITIES } from '../../core/index.js';
import { quote } from '../problems.js';
import { dollars, mapping, positiveCount, refuse, text } from '../values.js';
import { endpoints } from './endpoints.js';
import { targetSettings } from './settings.js';

const capabilities = z.union([
  z
    .array(z.enum(CAPABILITIES))
    .transform((listed) => Object.fromEntries(CAPABILITIES.map((name) => [name, listed.includes(name)]))),
  mapping({ tools: z.boolean(), vision: z.boolean(), json_schema: z.boolean() }).partial(),
]);

const params = z.record(z.string(), z.unknown()).superRefine((fields, context) => {
  const reserved = { model: "Use the target's `model`.", stream: 'The caller chooses it: remove it.' };
  for (const [name, fix] of Object.entries(reserved)) {
    if (name in fields)
      context.addIssue({ code: 'custom', path: [name], message: `cannot be set here. ${fix}` });
  }
});

const fullTarget = mapping({
  provider: text.describe('The name of a provider, or of a preset.'),
  model: text.describe(
    "The model's name at that provider. A `*` stands for what the `*` in the route's name matched, or else for the whole name that the caller sent.",
  ),
  base_model: text
    .describe(
      "The model behind a deployment or an inference profile. The target gets that model's rules and price.",
    )
    .optional(),
  params: params
    .describe(
      "Request fields to set, over the caller's. Name them as Chat Completions or the target's own API does. A null removes a field.",
    )
    .optional(),
  default_params: params
    .describe('Like `params`, but each is set only if the caller did not set it.')
    .optional(),
  endpoints: endpoints.optional(),
  system_prompt: text.describe("Instructions to put before the caller's own.").optional(),
  context_window: positiveCount
    .describe(
      "The model's context window, in tokens. A longer prompt skips the target, or is compressed if the route has `compression`.",
    )
    .optional(),
  max_output_tokens: positiveCount
    .describe(
      'The longest answer that the model can write. A request with a higher token limit is sent with this one.',
    )
    .optional(),
  capabilities: capabilities
    .describe(
      'What it can do, out of `tools`, `vision` and `json_schema`. List all that it can, or rule one out, as in `{ vision: false }`. Default: all.',
    )
    .optional(),
  price: mapping({ input: dollars, cached_input: dollars.optional(), output: dollars })
    .describe(
      'Its prices for `input`, `output` and `cached_input`, in dollars per million tokens. Default: the list price.',
    )
    .optional(),
  ...targetSettings.shape,
  enabled: z.boolean().describe('Set it to false to take the target out, for maintenance.').optional(),
  weight: z.number().positive().describe("Its share of a group's traffic. Default: 1.").optional(),
  equivalent_to: text
    .describe(
      'The name of an embedding model that gives the same vectors, so that this target may be its fallback.',
    )
    .optional(),
  requires_finish_reason: z
    .boolean()
    .describe("Replaces the provider's `requires_finish_reason`.")
    .optional(),
});

export type TargetSpec = z.output<typeof fullTarget>;

const shortTarget = z.string({ error: '"provider/model"' }).transform((written, context): TargetSpec => {
  const [first = '', ...rest] = written.split('/');
  const target = { provider: first.trim(), model: rest.join('/').trim() };
  if (target.provider && target.model) return target;
  const lacking = target.provider && rest.length > 0 ? 'model' : 'provider';
  return refuse(
    context,
    `the target ${quote(written)} names no ${lacking}. Write provider/model, as in "openai/gpt-5.4".`,
  );
});

const target = z.union([shortTarget, fullTarget]).meta({ id: 'target' });
const group = z.array(target).min(1);
const route = text.describe(
  "Another route, whose targets take this place. This route's settings apply to them.",
);
export const targets = z
  .array(z.union([target, group, mapping({ group }), mapping({ route })]))
  .min(1)
  .meta({ id: 'targets', description: 'The targets to try, in order. The first is the primary.' });

export type PlacesSpec = z.output<typeof targets>;
