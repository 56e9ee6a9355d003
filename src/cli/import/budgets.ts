import { compact, type Fields, type Section } from './section.js';

const PERIODS: [per: string, durations: RegExp][] = [
  ['day', /^(?:1d|24h|daily)$/],
  ['week', /^(?:7d|1w|168h|weekly)$/],
  ['month', /^(?:3[01]d|1mo|monthly)$/],
];

/** The limits of the master key's client: the proxy's budget, and those of each user. */
export function limitsOf(litellm: Section): { budget?: Fields; per_user?: Fields } {
  const duration = litellm.text('budget_duration');
  const budget = budgetOf(litellm, 'max_budget', duration);
  const perUser = endUsersLimits(litellm, duration) ?? internalUsersLimits(litellm);
  return { ...(budget && { budget }), ...(perUser && { per_user: perUser }) };
}

function endUsersLimits(litellm: Section, duration: string | undefined): Fields | undefined {
  const budget = budgetOf(litellm, 'max_end_user_budget', duration);
  return defaultsIn(litellm.section('default_end_user_params'), budget);
}

function internalUsersLimits(litellm: Section): Fields | undefined {
  const duration = litellm.text('internal_user_budget_duration');
  const budget =
    budgetOf(litellm, 'max_internal_user_budget', duration) ?? budgetOf(litellm, 'max_user_budget', duration);
  const limits = defaultsIn(litellm.section('default_internal_user_params'), budget);
  if (limits)
    litellm.note(
      '',
      "Internal users' limits are now `per_user`. They hold only for a request that names its user.",
    );
  return limits;
}

function defaultsIn(params: Section, budget: Fields | undefined): Fields | undefined {
  return compact({
    rpm: params.number('rpm_limit') || undefined,
    tpm: params.number('tpm_limit') || undefined,
    budget: budgetOf(params, 'max_budget', params.text('budget_duration')) ?? budget,
  });
}

/** In LiteLLM a budget of 0 is none. */
function budgetOf(section: Section, name: string, duration: string | undefined): Fields | undefined {
  const usd = section.number(name);
  if (!usd) return undefined;
  const [per] = PERIODS.find(([, durations]) => durations.test(duration ?? '')) ?? [];
  if (!per) {
    const was = duration ? `for ${duration}` : 'for all time';
    section.note(name, `It was ${was}, and is now for a month. \`per\` may be a day, a week or a month.`);
  }
  return { usd, per: per ?? 'month' };
}
