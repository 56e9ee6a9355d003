import { z } from 'zod';
import type { Guard, GuardFunction, GuardRequest, GuardService } from '../core/guard.js';
import { baseUrl, deadline, headerName, headerValue, mapping, secret } from './values.js';

const CONTRACT_PATH = '/beta/litellm_basic_guardrail_api';
const DEFAULT_TIMEOUT_MS = 5000;

/** Only an embedding program can give a function, so in the JSON Schema nothing matches it. */
const check = z
  .function({
    input: [z.custom<GuardRequest>(), z.custom<Parameters<GuardFunction>[1]>()],
    output: z.custom<ReturnType<GuardFunction>>(),
  })
  .meta({ not: {} });

const inFull = mapping({
  url: baseUrl.describe("The service's URL, when `guard` is written as a mapping."),
  check: check.describe("An embedded proxy's function, in place of `url`."),
  key: secret.describe('A key for the service, which is sent as `x-api-key`.'),
  headers: z.record(headerName, headerValue).describe('Other headers to send to the service.'),
  params: z
    .record(z.string(), z.unknown())
    .describe("The service's own settings, which are sent as `additional_provider_specific_params`."),
  timeout: deadline.describe('How long the guard may take. Default: 5s.'),
  fail_open: z
    .boolean()
    .describe('Whether a request that the guard cannot check goes on unchecked. Default: false.'),
})
  .partial()
  .refine(({ url, check }) => !url !== !check, 'needs one `url`, or in an embedded proxy one `check`.');

const one = z.union([baseUrl, check, inFull]).meta({ id: 'guard' });

export const guard = z.union([one, z.array(one), z.literal(false)]);

type InFull = z.output<typeof inFull>;

export function resolveGuards(spec: z.output<typeof guard> | undefined): Guard[] | undefined {
  const guards = [spec || []].flat().map((given) => {
    const own: InFull =
      typeof given === 'function' ? { check: given } : 'origin' in given ? { url: given } : given;
    return {
      checker: own.url ? serviceAt(own.url, own) : (own.check as GuardFunction),
      params: own.params ?? {},
      timeoutMs: own.timeout ?? DEFAULT_TIMEOUT_MS,
      failsOpen: own.fail_open ?? false,
    };
  });
  return guards.length > 0 ? guards : undefined;
}

/** The path is added as LiteLLM adds it, so that a vendor's published address works as it is. */
function serviceAt(
  { origin, basePath, query }: z.output<typeof baseUrl>,
  { key, headers }: InFull,
): GuardService {
  const path = basePath.endsWith(CONTRACT_PATH) ? basePath : basePath + CONTRACT_PATH;
  return { url: origin + path + query, headers: { ...headers, ...(key && { 'x-api-key': key }) } };
}
