import type { Context, MiddlewareHandler } from 'hono';
import type { Some } from '../../core/groups.js';
import type { ErrorResponse } from '../../core/index.js';
import { refuse } from '../../http/app.js';
import type { App, Feature, FeatureHost } from '../feature.js';
import { callerIdOf, historyOfRunning } from '../request-history.js';
import { clearCooldown, type Result, reset, setPaused } from './actions.js';
import { type Asset, loadAssets } from './assets.js';
import { checkAdmin, checkOwnSite, HEADERS } from './guard.js';
import { mergeViews } from './merge.js';
import { StatusObserver } from './observer.js';
import { snapshotOf } from './snapshot.js';
import { viewOf } from './view.js';

const NO_SUCH_REQUEST: ErrorResponse = {
  status: 404,
  code: 'request_not_found',
  message:
    'No request with that id is known here. A replica remembers only its own latest failed, saved and rejected requests, unless it has a `ledger`.',
};

/** The status page, the JSON behind it, and what an operator can do from it. */
export function status(host: FeatureHost): Feature {
  const observer = new StatusObserver(host.clock);
  let assets: Map<string, Asset> | undefined;

  /** Makes a function that runs in every worker, and gives their results. With no workers, it runs here. */
  function inEveryWorker<Input, Output>(name: string, run: (input: Input) => Output | Promise<Output>) {
    const poll = host.workers?.poll(name, run);
    return async (input: Input): Promise<Some<Output>> => {
      const results = (await poll?.(input)) ?? [];
      return results.length > 0 ? (results as Some<Output>) : [await run(input)];
    };
  }

  /** A pause is a fact, and travels by itself. These actions also clear what each worker has seen on its own. */
  function actionOnAll(name: string, action: typeof reset) {
    const run = inEveryWorker(name, (query: Record<string, string>) => action(host, query));
    return (c: Context) =>
      act(c, async () => {
        const results = await run({ ...c.req.query() });
        return results.find((result) => 'changed' in result && result.changed) ?? results[0];
      });
  }

  const views = inEveryWorker('status', (now: number) => viewOf(host, observer, now));
  const search = inEveryWorker('request', (id: string) => host.findRequest(id));

  async function sendAsset(c: Context, name: string, code: 200 | 401 = 200): Promise<Response> {
    assets ??= await loadAssets();
    const asset = assets.get(name);
    return asset ? c.body(asset.text, code, { 'content-type': asset.type }) : c.notFound();
  }

  function checkKey(c: Context) {
    const error = checkAdmin(host.config, c.env.incoming.headers);
    if (error) c.header('www-authenticate', 'Bearer');
    return error;
  }

  async function act(c: Context, action: () => Result | Promise<Result>): Promise<Response> {
    const done = checkKey(c) ?? checkOwnSite(c.env.incoming.headers) ?? (await action());
    return 'status' in done ? refuse(c, done) : c.json(done);
  }

  function routes(app: App): void {
    app.use('/status/*', harden).use('/status.json', harden);

    app.get('/status', (c) => {
      // The page's links are relative, so that it works under a reverse proxy's prefix.
      if (new URL(c.req.url).pathname.endsWith('/')) return c.redirect('../status');
      const error = checkKey(c);
      if (error && !c.req.header('accept')?.includes('text/html')) return refuse(c, error);
      // The page holds no data, so a browser without the key gets it too, and is asked.
      return sendAsset(c, 'index.html', error ? 401 : 200);
    });
    app.get('/status/:name{[a-z]+\\.(?:js|css|svg)}', (c) => sendAsset(c, c.req.param('name')));
    app.get('/status.json', async (c) => {
      const error = checkKey(c);
      if (error) return refuse(c, error);
      const now = host.clock();
      const all = await views(now);
      return c.json(snapshotOf(host, host.workers ? mergeViews(all) : all[0], now));
    });
    app.get('/status/requests/:id{.+}', async (c) => {
      const error = checkKey(c);
      const history = error ? undefined : (await search(c.req.param('id').trim())).find(Boolean);
      return history ? c.json(history) : refuse(c, error ?? NO_SUCH_REQUEST);
    });
    app.post('/status/pause', (c) => act(c, () => setPaused(host, c.req.query(), true)));
    app.post('/status/resume', (c) => act(c, () => setPaused(host, c.req.query(), false)));
    app.post('/status/wake', actionOnAll('wake', clearCooldown));
    app.post('/status/reset', actionOnAll('reset', reset));
  }

  function findRequest(id: string) {
    const running = host.running().findLast(({ call }) => call.id === id || callerIdOf(call.headers) === id);
    return running ? historyOfRunning(running, host.clock()) : observer.requests.find(id);
  }

  return { observer, routes, findRequest };
}

const harden: MiddlewareHandler = (c, next) => {
  for (const [name, value] of Object.entries(HEADERS)) c.header(name, value);
  return next();
};
