import { ConfigError } from '../config/problems.js';
import { printable, printableLines } from '../core/printable.js';
import { dollars } from '../features/spend/dollars.js';
import { counted, percent, span, words } from '../features/status/page/format.js';
import { hasFault, isAble, modelsOn, nextInLine } from '../features/status/page/reading.js';
import { labelOf, notesOn, storyOf, waitInWords } from '../features/status/page/wording.js';
import type { Cost, Problem, RouteStatus, Snapshot, TargetStatus } from '../features/status/shape.js';
import { type Asking, askProxy } from './ask-proxy.js';
import { paint } from './paint.js';

export interface StatusOptions extends Asking {
  line?: boolean;
  json?: boolean;
}

const LINE_TIMEOUT_MS = 2000;
const MAX_REQUESTS = 5;
const DAY_MS = 86_400_000;
const COLOURS = { ok: 'green', degraded: 'yellow', draining: 'yellow', failing: 'red' } as const;

/** Prints what a running proxy's status page shows. */
export async function status(options: StatusOptions): Promise<void> {
  if (options.line) return console.log(printable(await askForLine(options)));
  const snapshot = await askProxy<Snapshot>('/status.json', 'routes', options);
  if (options.json) return console.log(printableLines(JSON.stringify(snapshot, null, 2)));
  console.log(paint(['bold', COLOURS[snapshot.status]], printable(snapshot.summary)));
  console.log(reportOf(snapshot).map(printable).join('\n'));
}

/** A status bar shows only standard output, so a failure to ask is the line too. */
async function askForLine(options: StatusOptions): Promise<string> {
  try {
    return lineOf(
      await askProxy<Snapshot>('/status.json', 'routes', { ...options, timeoutMs: LINE_TIMEOUT_MS }),
    );
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return `No status. ${error.message.split('\n')[0]}`;
  }
}

/** Who is serving the route that was used last, why, until when, and the cost so far. */
export function lineOf({ routes, summary, cost, now }: Snapshot): string {
  const used = routes.filter(({ last_request_at }) => last_request_at);
  const [route = routes[0]] = used.sort((a, b) => timeOf(b.last_request_at) - timeOf(a.last_request_at));
  const waiting = route?.waiting.find(({ target, overdue }) => target === null || overdue > 0);
  const parts = [
    route ? servingIn(route, timeOf(now)) : summary,
    waiting && waitInWords(waiting),
    cost && costOf(cost),
  ];
  return parts.filter(Boolean).join(' · ');
}

function servingIn(route: RouteStatus, now: number): string {
  const models = modelsOn(route);
  // An agent's side requests to a small model must not hide that its main one is on a fallback.
  const replaced = models.find((one) =>
    models.some(({ id, is_serving }) => is_serving && id === one.passed_over?.to),
  );
  if (replaced?.passed_over) return `${replaced.passed_over.to} in place of ${troubleOf(replaced, now)}`;

  const [serving] = models
    .filter(({ is_serving }) => is_serving)
    .sort((a, b) => timeOf(b.last_served_at) - timeOf(a.last_served_at));
  if (serving?.state === 'degraded') return troubleOf(serving, now);
  if (serving) return serving.place > 0 ? `${serving.id} (a fallback)` : serving.id;

  const [first] = models;
  if (!first) return route.name;
  if (isAble(first) && !hasFault(first)) return `${first.id} (${first.state})`;
  const next = nextInLine(route, first.via ?? first.id);
  return `${next ? `${next.id} is next, after` : 'No target is serving:'} ${troubleOf(first, now)}`;
}

/** Such as "anthropic/claude-opus-5 (rate limit, until 14:30)". */
function troubleOf({ id, state, cause, passed_over, until }: TargetStatus, now: number): string {
  const isOwnReason = state === 'paused' || state === 'disabled' || state === 'degraded';
  const reason = isOwnReason ? state : (cause?.reason ?? passed_over?.reason ?? state);
  const leftMs = timeOf(until) - now;
  if (!(leftMs > 0)) return `${id} (${words(reason)})`;
  const when =
    state === 'no_ready_key' ? `until ${clockTime(timeOf(until), leftMs)}` : `next probe in ${span(leftMs)}`;
  return `${id} (${words(reason)}, ${when})`;
}

const timeOf = (time: string | null) => (time ? Date.parse(time) : 0);

function clockTime(time: number, leftMs: number): string {
  const day = leftMs < DAY_MS ? {} : ({ day: 'numeric', month: 'short' } as const);
  return new Date(time).toLocaleString('en-GB', { ...day, hour: '2-digit', minute: '2-digit' });
}

function costOf({ usd, estimated, unpriced }: Cost): string {
  if (usd === null) return 'unpriced';
  return `${estimated ? 'about ' : ''}${dollars(usd)}${unpriced.length > 0 ? ' and unpriced usage' : ''}`;
}

function reportOf(snapshot: Snapshot): string[] {
  const { last_minute, in_flight, cost, problems, problems_omitted, maintenance, routes, requests } =
    snapshot;
  const { success, saved, failed, abandoned, success_rate } = last_minute;
  const now = timeOf(snapshot.now);
  const judged = success + failed + abandoned;
  const traffic = `${percent(success_rate)} of ${counted(judged, 'request')} succeeded, and ${saved} ${saved === 1 ? 'was' : 'were'} saved`;
  const section = (title: string, lines: string[]) =>
    lines.length > 0 ? ['', title, ...lines.map((line) => `  ${line}`)] : [];
  return [
    `Last minute: ${judged > 0 ? traffic : 'no requests'}. In flight: ${in_flight}.`,
    ...(cost
      ? [`Cost since the start, ${span(now - timeOf(snapshot.started_at))} ago: ${costOf(cost)}.`]
      : []),
    ...section('What is wrong', [
      ...problems.flatMap((problem) => linesOfProblem(problem, now)),
      ...(problems_omitted > 0 ? [`And ${problems_omitted} more, none of them worse.`] : []),
    ]),
    ...section(
      'Callers who are waiting',
      routes.flatMap(({ name, waiting }) => waiting.map((group) => `${name}: ${waitInWords(group)}`)),
    ),
    ...section(
      'Out for maintenance',
      maintenance.map(
        ({ id, state, until }) => `${id} is ${state}${until ? ` for ${span(timeOf(until) - now)}` : ''}`,
      ),
    ),
    ...section(
      'Routes',
      routes.flatMap((route) => linesOfRoute(route, now)),
    ),
    ...section(
      'Requests in trouble',
      requests
        .slice(0, MAX_REQUESTS)
        .map((one) => `${one.id}  ${storyOf(one)}${one.alike > 0 ? `, and ${one.alike} more like it` : ''}`),
    ),
    ...snapshot.panels.flatMap(({ title, rows }) =>
      section(
        title,
        rows.map(({ label, value }) => `${label}: ${value}`),
      ),
    ),
  ];
}

function linesOfProblem({ title, cause, response, next, next_at }: Problem, now: number): string[] {
  const leftMs = timeOf(next_at) - now;
  const when = next_at ? (leftMs > 0 ? ` in ${span(leftMs)}` : ' when next needed') : '';
  return [
    `${title}${cause ? ` (${words(cause.reason)})` : ''}`,
    `  ${response} ${next}${when}.`,
    ...(cause?.message ? [`  "${cause.message}"`] : []),
  ];
}

function linesOfRoute(route: RouteStatus, now: number): string[] {
  const models = modelsOn(route);
  const answers = models.reduce((sum, one) => sum + one.answers, 0);
  const width = Math.max(...models.map(({ id }) => id.length));
  const lineOfModel = (one: TargetStatus) =>
    `  ${one.place + 1}. ${one.id.padEnd(width)}  ${[labelOf(one), ...notesOn(one, answers, now)].join(' · ')}`;
  return [route.name, ...models.map(lineOfModel)];
}
