import { compact, type Fields, respelt, type Section, seconds } from './section.js';

const BEFORE_ANSWER = ['pre_call', 'during_call'];

interface Guardrail {
  readonly entry: Section;
  readonly name: string | undefined;
  readonly isDefault: boolean;
  readonly guard: Fields;
}

/** Those of LiteLLM's guardrails that a `guard` can stand for. */
export class Guardrails {
  private readonly all: Guardrail[];
  private readonly named = new Set<Guardrail>();

  constructor(top: Section) {
    this.all = top.sections('guardrails').flatMap((entry) => guardrailOf(entry) ?? []);
  }

  /** The names in a model's `guardrails` that were imported. */
  namedBy(params: Section): string[] {
    return params.list('guardrails').flatMap((name) => {
      const guardrail = this.all.find((one) => one.name === name);
      if (guardrail) this.named.add(guardrail);
      else params.note('guardrails', `"${name}" was not imported, so it no longer checks this model.`);
      return guardrail?.name ?? [];
    });
  }

  /** The `guard` of a route with these guardrails of its own, or of `defaults` if it is given none. */
  guardOf(names: readonly string[]): Fields | Fields[] | undefined {
    const guards = this.all
      .filter(({ name, isDefault }) => isDefault || names.some((wanted) => wanted === name))
      .map(({ guard }) => guard);
    return guards.length > 1 ? guards : guards[0];
  }

  /** Notes the guardrails that only a request or a key in the database would have turned on. */
  finish(): void {
    for (const guardrail of this.all.filter(({ isDefault }) => !isDefault)) {
      const where = this.named.has(guardrail) ? 'checks only the models that name it' : 'is left out';
      const why =
        'It is not `default_on`, and no request or key can turn a guard on. Set `guard` on a route.';
      guardrail.entry.note('', `"${guardrail.name}" ${where}. ${why}`);
    }
  }
}

function guardrailOf(entry: Section): Guardrail | undefined {
  const name = entry.text('guardrail_name');
  const params = entry.section('litellm_params');
  const kind = params.text('guardrail');
  const modes = params.list('mode').map(String);
  entry.take('guardrail_info');
  const why =
    kind !== 'generic_guardrail_api'
      ? `Put ${kind ?? 'it'} behind a service that speaks the generic guardrail API, and set \`guard\`.`
      : !modes.some((mode) => BEFORE_ANSWER.includes(mode)) && 'A guard checks every request, and no answer.';
  if (why) {
    entry.discard();
    entry.note(
      '',
      `${name ? `"${name}"` : 'This guardrail'} is left out, so its checks are not made. ${why}`,
    );
    return undefined;
  }
  if (!modes.every((mode) => BEFORE_ANSWER.includes(mode)))
    params.note('mode', `"${name}" now checks only requests. Answers are not checked.`);

  params.fillFrom(params.take('optional_params'));
  const ignoresErrors = params.flag('fail_on_error') === false;
  const ignoresOutages = params.text('unreachable_fallback') === 'fail_open';
  if (ignoresOutages && !ignoresErrors)
    params.note('unreachable_fallback', '`fail_open` lets a request through after any failure of the guard.');
  const guard = compact({
    url: params.text('api_base') ?? '${GENERIC_GUARDRAIL_API_BASE}',
    key: params.text('api_key'),
    headers: respelt(params.take('headers')),
    params: respelt(params.take('additional_provider_specific_params')),
    timeout: seconds(params.number('timeout')),
    fail_open: ignoresErrors || ignoresOutages || undefined,
  }) as Fields;
  params.noteSecrets([guard.key]);
  return { entry, name, guard, isDefault: params.flag('default_on') ?? false };
}
