import { isLimitField, LIMIT } from '../../src/core/fields.js';
import type { Body, Failure } from '../../src/core/index.js';
import type { Evidence } from './evidence.js';
import { eachOf, Q } from './pattern.js';

/**
 * The token limit is lowered to fit the window only if that leaves this many tokens, or half of what was
 * asked for.
 */
const MIN_ROOM = 256;
/** An estimate of the prompt's tokens is raised by this factor, in case it is too low. */
const MARGIN = 1.2;

const AFTER_LIMIT = `(?<=${LIMIT}…)`;
const CONTEXT = '(?:context|sequence|model|prompt|input)[ _](?:length|window|size|limit|len)';

/** The ways of naming a model's own cap on its output. */
export const CAPS = eachOf`
  at most #cap (?:completion|output) tokens
  > #cap,? which is the max
  ${AFTER_LIMIT}[\[(] ?\d{1,2} ?[,，] ?#cap ?[\])]
  ${AFTER_LIMIT}(?:between|from|range:?) ${Q}[01]${Q}(?: \(inclusive\))? ?(?:and|to|-|\.\.) ?${Q}#cap(?<exclusive> \(exclusive)?
  ${AFTER_LIMIT}(?:(?:less|smaller|lower) (?:than )?or equal to|<=|≤|at most|no (?:more|greater) than|up to) ?${Q}#cap
  ${AFTER_LIMIT}(?:not|n't) (?:exceed|be (?:greater|larger|more|higher) than) [a-z_= ]{0,50}[(:]? ?${Q}#cap
  ${AFTER_LIMIT}(?:exceed(?:s|ed)?|greater than|larger than|above) [a-z_' ]{0,60}[(:=]? ?${Q}#cap(?<=(?:limit|max|cap|allowed)…)
  ${AFTER_LIMIT}(?<exclusive>less than) ${Q}#cap
  ${AFTER_LIMIT}(?:(?:maximum|max|limit)(?: allowed)?(?: value)?(?: is|:| of)|limited to|capped at) ${Q}#cap
  ${AFTER_LIMIT}(?:不能超过|不能大于|不得超过|最大值?为?|小于等于) ?#cap
  (?:support|with) ${LIMIT} > #cap
`;

/** The ways in which errors state the window, the prompt's tokens and the output tokens asked for. */
const COUNTS = eachOf`
  #prompt \+ #output > #window
  #prompt tokens > #window
  context_window: #window - input_tokens: #prompt
  #output > #window - #prompt
  \+ ${Q}${LIMIT}${Q} must (?:be <=|not exceed) #window
  n_keep: #prompt ?>= n_ctx: #window
  ${CONTEXT}(?: of (?:this|the) model)?(?: is| of)?(?: only)?[ :=(]{1,3}#window(?! tokens? (?:exceed|is))(?<!(?<!max\w{0,4} )(?:prompt|input)[ _]\w{3,6}(?: is| of)?[ :=(]{1,3}[\d,]{1,13})
  max[_ ](?:seq_len|model_len|prompt.tokens|input.tokens)[ :=(]{1,3}#window
  (?:context window limit \(|supports up to |prompt cannot exceed |prediction\) cannot exceed )#window
  input length should be \[1, ?#window\]
  (?:tokens allowed|token limit|(?:the|configured|model|maximum) limit(?: of)?|limit is|max size|maximum (?:allowed )?(?:input )?length(?: is| of)?|maximum(?: of| is)?)[ :(]{1,3}#window
  #window (?:maximum context|tokens? (?:context|limit|maximum))
  must (?:have less than|be at most|be less than) #window
  Given: #prompt ${Q}inputs${Q} tokens and #output
  #prompt (?:tokens )?(?:in|from) (?:the|your) (?:input )?(?:messages|prompt)
  #prompt (?:of text input|input tokens|prompt tokens)
  (?:resulted in|request (?:contains|has)|prompt (?:contains|has|is)|given:?|current length is|prompt is too long:)(?: at least)? #prompt(?![\d,]{0,12} char)
  request \(#prompt tokens\)
  (?:prompt|input|messages?)(?:[ _](?:tokens?|length))?(?: count)?(?: of| is)?[ :=(]{1,3}(?:length )?#prompt(?<!max\w{0,4} (?:allowed )?\w{5,6} \w{5,6}(?: is| of)?[ :=(]{1,3}[\d,]{1,13})
  #output (?:tokens )?(?:in|for) the (?:completion|output)
  #output (?:output|completion) tokens
  (?<!input and )${LIMIT}${Q}(?: of| is too large)?[ :=(]{1,3}#output
  requested(?: about| a total of|:)? #total(?! (?:output|completion))(?![\d,]{0,4}\d)
`;

type Counts = Partial<Record<'window' | 'prompt' | 'output' | 'total', number>>;
type Sizes = Pick<Failure, 'reason' | 'window' | 'promptTokens' | 'outputCap' | 'capDependsOnPrompt'>;

/** Reads an error's numbers, which decide whether it is the prompt or the output that does not fit. */
export function sizeUp(evidence: Evidence, reason: 'context_overflow' | 'output_cap', request: Body): Sizes {
  const { window, prompt, output } = countsIn(evidence);
  const sizes = { ...(window && { window }), ...(prompt && { promptTokens: prompt }) };
  if (window && (prompt || (output ?? 0) >= window)) {
    // vLLM stops counting once the prompt is over the limit, so its count is only a lower bound.
    const isFloor = !prompt || evidence.find(/at least \d{1,10} input tokens/i) !== undefined;
    const room = window - (isFloor ? Math.ceil(Math.max(prompt ?? 0, request.roughTokens) * MARGIN) : prompt);
    const asked = output ?? limitIn(request);
    return asked > room && room >= Math.min(MIN_ROOM, Math.max(1, asked / 2))
      ? { reason: 'output_cap', ...sizes, outputCap: room, capDependsOnPrompt: true }
      : { reason: 'context_overflow', ...sizes };
  }
  if (reason === 'context_overflow') return { reason, ...sizes };
  const outputCap = capIn(evidence);
  if (!outputCap) return { reason };
  // Some caps bind only a request that does not stream.
  return evidence.find(/stream/i) ? { reason, outputCap, capDependsOnPrompt: true } : { reason, outputCap };
}

/** The request's limit on its output, under whichever name. */
function limitIn(request: Body): number {
  const limits = request.names().flatMap((name) => (isLimitField(name) ? [request.get(name)] : []));
  return limits.find((limit) => typeof limit === 'number') ?? 0;
}

const count = (digits: string | undefined) => {
  const number = Number(digits?.replaceAll(',', ''));
  return Number.isSafeInteger(number) && number >= 0 ? number : undefined;
};

function countsIn({ find, fields }: Evidence): Counts {
  const counts: Counts = { window: count(fields.get('n_ctx')), prompt: count(fields.get('n_prompt_tokens')) };
  for (const pattern of COUNTS) {
    for (const [name, digits] of Object.entries(find(pattern)?.groups ?? {})) {
      counts[name as keyof Counts] ??= count(digits);
    }
  }
  counts.window ??= shortWindowIn(find);
  // Tools and images are often listed apart from the messages, so the total is the surer guide.
  const { total, output } = counts;
  return total && output !== undefined && total > output ? { ...counts, prompt: total - output } : counts;
}

/** A window that is written as `256K`. */
function shortWindowIn(find: Evidence['find']): number | undefined {
  const thousands = count(find(/\b(\d{1,4})k[ -](?:tokens? (?:of )?)?context/i)?.[1]);
  return thousands && thousands * 1024;
}

function capIn({ find }: Evidence): number | undefined {
  for (const pattern of CAPS) {
    const { cap, exclusive } = find(pattern)?.groups ?? {};
    const named = count(cap);
    if (named) return exclusive ? named - 1 : named;
  }
  return undefined;
}
