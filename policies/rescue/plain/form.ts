// Which simplifications a request can have, and the revision that gives it some of them.
import {
  attemptsOn,
  BASIC_DIALECT,
  type Body,
  type DialectName,
  dialectFor,
  isPromptField,
  lessonOf,
  mayAskIn,
  type Narrowing,
  type PlainForm,
  type PolicyContext,
  type Prompt,
  promptOf,
  type Revision,
  type Simplification,
  type Target,
  withoutField,
} from '../../../src/core/index.js';
import { afterRefusal, allOf, except, nextTrial } from './narrowing.js';
import { PARAM_SIMPLIFICATIONS, PROMPT_SIMPLIFICATIONS, rewritten, simplify } from './simplify.js';

/** Each of this many fields is tried for itself. Any others are lost when a request is rewritten. */
const MAX_FIELDS = 12;
const FIELD_NAME = /^[\w.-]{1,40}$/;

const REWRITING: readonly Simplification[] = [...PROMPT_SIMPLIFICATIONS, 'stream', 'api', 'rewrite'];

/** More servers refuse these than need them, so they are added only once the plain form has been refused. */
const LAST_RESORTS: readonly Simplification[] = ['stream', 'limit_name'];

export type PlainRevision = Pick<Revision, 'rewrite'> & { plain: PlainForm; dialect: DialectName };

/** One request on its way to one target. Its methods throw `BadRequest` if the request makes no sense. */
export class Forms {
  /** What the target is asked in, unless it needs its most basic API. */
  private readonly usualDialect: DialectName;

  constructor(
    private readonly context: PolicyContext,
    private readonly target: Target,
    private readonly body: Body,
  ) {
    const usual = attemptsOn(context, target).findLast(({ plain }) => !plain?.applied.includes('api'));
    this.usualDialect = usual?.dialect ?? dialectFor(context, target)?.name ?? context.call.endpoint.name;
  }

  get isRelayed(): boolean {
    return this.usualDialect === this.context.call.endpoint.name;
  }

  /** The target has a more basic API, and has not turned this model away from it. */
  get hasBasicApi(): boolean {
    const { context, target } = this;
    return (
      this.usualDialect !== BASIC_DIALECT &&
      mayAskIn(context, target, BASIC_DIALECT) &&
      !lessonOf(context, target, 'dialect') &&
      !attemptsOn(context, target).some(
        ({ dialect, result }) => dialect === BASIC_DIALECT && result === 'model_not_found',
      ) &&
      this.canWrite([...PROMPT_SIMPLIFICATIONS, 'api'])
    );
  }

  get lastResorts(): Simplification[] {
    const own = this.context.dialects[this.usualDialect].plain?.lastResorts?.(this.body, this.target);
    return [...LAST_RESORTS, ...(own ?? [])];
  }

  /** The simplifications that may change this request. */
  available(): Simplification[] {
    const { call, dialects } = this.context;
    const { hasBasicApi, isRelayed, prompt } = this;
    const spoken = hasBasicApi ? [this.usualDialect, BASIC_DIALECT] : [this.usualDialect];
    const isOptional = isRelayed && prompt.needs.length === 0;
    const names = [
      ...simplify(prompt, PROMPT_SIMPLIFICATIONS).changed,
      ...spoken.flatMap((name) => Object.keys(dialects[name].plain?.edits ?? {})),
      ...(isOptional ? this.optionalFields(this.body).map(withoutField) : []),
      ...(Object.keys(call.headers).some((name) => name.endsWith('-beta')) ? ['betas'] : []),
      ...(call.stream ? ['stream'] : []),
      ...(hasBasicApi ? ['api'] : []),
      ...(isRelayed ? ['rewrite'] : []),
    ] as Simplification[];
    return call.route.repairParams ? names : except(names, PARAM_SIMPLIFICATIONS);
  }

  /** The form that the target is thought to take, or with `mayTry` the next trial. Undefined if it cannot be written. */
  revision(given: Narrowing, mayTry = false): PlainRevision | undefined {
    let known = given;
    for (let trial = mayTry ? nextTrial(known) : []; trial.length > 0; trial = nextTrial(known)) {
      const applied = except(allOf(known), trial);
      if (this.canWrite(applied)) return this.revisionOf({ applied, trial, known });
      known = afterRefusal(known, trial);
    }
    const applied = allOf(known);
    return this.canWrite(applied) ? this.revisionOf({ applied, trial: [], known }) : undefined;
  }

  revisionOf(plain: PlainForm): PlainRevision {
    const { context, target } = this;
    // A prefill that asks for the rest of an answer must stay the last turn.
    const names = context.restOf ? except(plain.applied, ['prefill']) : plain.applied;
    const rewrite = (body: Body) => ({
      ...rewritten(context, promptOf(context.call.endpoint, body), names),
      keptFields: extraFields(body).filter((name) => !names.includes(withoutField(name))),
    });
    const isBasic = names.includes('api') && mayAskIn(this.context, target, BASIC_DIALECT);
    return {
      plain,
      dialect: isBasic ? BASIC_DIALECT : this.usualDialect,
      rewrite: names.some((name) => REWRITING.includes(name)) ? rewrite : undefined,
    };
  }

  private get prompt(): Prompt {
    return promptOf(this.context.call.endpoint, this.body);
  }

  /** What the operator set for this target stays. */
  private optionalFields(body: Body): string[] {
    const params = this.target.parsedParams?.all ?? [];
    return extraFields(body).filter((field) => !params.some(({ name }) => name === field));
  }

  /** Whether the request would still ask the same with these simplifications. */
  private canWrite(names: readonly Simplification[]): boolean {
    if (!names.some((name) => REWRITING.includes(name))) return true;
    const { context, body, prompt } = this;
    const { endpoint } = context.call;
    const dialect = names.includes('api') ? BASIC_DIALECT : this.usualDialect;
    if (!endpoint.summary(body).isEditable) return false;
    if (prompt.needs.length > 0 && (dialect !== endpoint.name || this.hasNeedsInPrompt(names))) return false;
    const { translation } = context.dialects[dialect];
    return translation !== undefined && !translation.lacks(simplify(prompt, names).prompt, this.target);
  }

  /** A need that comes from a field which is kept, such as `logprobs`, survives a rewrite. */
  private hasNeedsInPrompt(names: readonly Simplification[]): boolean {
    const kept = extraFields(this.body).filter((name) => !names.includes(withoutField(name)));
    const rest = this.body.with(Object.fromEntries(kept.map((name) => [name, undefined])));
    return promptOf(this.context.call.endpoint, rest).needs.length > 0;
  }
}

/** The top-level fields that a `Prompt` has no place for. */
function extraFields(body: Body): string[] {
  return body
    .names()
    .filter((name) => !isPromptField(name) && FIELD_NAME.test(name))
    .slice(0, MAX_FIELDS);
}
