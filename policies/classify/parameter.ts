import { isLimitField } from '../../src/core/fields.js';
import type { Failure } from '../../src/core/index.js';
import type { Evidence } from './evidence.js';
import { eachOf, phrases, Q } from './pattern.js';

const FIELD = String.raw`(?<![\w.\]-])${Q}(?<field>[a-z][\w.\[\]]{0,63}(?<!\.))${Q}`;
const KIND = '(?:parameter|argument|field|property|name|key|value|param)s?';

/** The ways of naming the field that was refused, the surest first. */
const NAMINGS = eachOf`
  and ${FIELD} cannot (?:both )?be (?:both )?(?:specified|set|used)
  (?:unsupported|unknown|unrecognized|unexpected|extra)(?: request| keyword)? ${KIND}(?: supplied)?(?:\(s\))?:? \[?${FIELD}
  not support(?:ed)?(?: the| on this model| by this model)?(?: ${KIND})?(?::| (?<=${KIND} )|(?= [\x60'"])) ?\[?${FIELD}
  ${FIELD}(?: ${KIND})? (?:is|are) (?:not (?:currently |yet )?(?:supported|allowed|permitted|enabled)|unsupported|deprecated)(?<!inputs are not permitted)
  ${FIELD}: (?:extra (?:inputs|fields)|property|unknown|unsupported)
  'loc': [(\[]'body', ${FIELD}[)\]], 'msg': 'Extra
  invalid ${FIELD}: only
  ${FIELD} (?:(?:may|can) only be|must be [\d.]{1,5} for)
  not permitted, field: ${FIELD}
  (?:not|n't) (?:support|accept)(?: the)?(?: ${KIND})? ${FIELD}
  \(${FIELD} was unexpected
  extraneous key \[${FIELD}\]
`;
const REPLACEMENT = phrases`(?:use|try) ${FIELD}(?: instead|\.?$)`;
/** A server that does not know the newer name cannot say what to use instead. */
const OLDER_NAMES = new Map([['max_completion_tokens', 'max_tokens']]);
/** Matches a complaint about a nested field, whose name must not be taken for that of a top-level one. */
const NESTED = phrases`
  \b(?:messages|tools|contents|input|functions)(?:\.|\[|/|', )\d
  " at '(?!generation_config')
`;
/** A dialect may nest a top-level field of the caller's, as Gemini does in `generation_config.top_p`. */
const SETTINGS_PREFIX = /^\w+?_?config\./i;
/** Google says only "Penalty", whichever was sent. */
const PENALTY = /^penalty$/i;

/** The top-level field that an error refuses, and the one that it offers instead. */
export function refusedParameter(
  { find, fields }: Evidence,
  sent: readonly string[],
): Pick<Failure, 'parameter' | 'replacement'> {
  if (find(NESTED)) return {};
  const named = [fields.get('param'), ...NAMINGS.map((pattern) => find(pattern)?.groups?.field)];
  const parameter = named.map((name) => name && fieldNamed(name, sent)).find(Boolean);
  if (!parameter) return {};
  const replacement = find(REPLACEMENT)?.groups?.field ?? OLDER_NAMES.get(parameter);
  return replacement ? { parameter, replacement } : { parameter };
}

/** Providers may spell `top_p` as `topP`, and a dialect may have sent the token limit under its other name. */
function fieldNamed(name: string, sent: readonly string[]): string | undefined {
  if (sent.includes(name)) return name;
  if (PENALTY.test(name)) return sent.find((field) => /^(presence|frequency)_penalty$/.test(field));
  const snake = name
    .replace(SETTINGS_PREFIX, '')
    .replace(/(?<=[a-z])[A-Z]/g, '_$&')
    .toLowerCase();
  return sent.includes(snake) || isLimitField(snake) ? snake : undefined;
}
