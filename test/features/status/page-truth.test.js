// What the page says is what callers get. Unless a case needs more, the config is the README's.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { pino } from 'pino';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { createProxy } from '../../../src/index.js';
import { eventually, findProgram, startCli } from '../../support/process.js';
import { hangs, isDown, refuses, rejectsKey, throttles } from '../../support/upstream.js';
import { REDIS_SERVER, startRedis } from '../fleet/support.js';
import { PRICE, scratchLedger } from '../spend/support.js';
import { launch } from './browser.js';
import { CLAUDE, GPT, gptAnswers, startReadme } from './readme.js';
import { ADMIN_KEY, bearer, CLIENT_KEY, saying, visitIn } from './support.js';

const chromium = findProgram('chromium');
const GPT_ROUTE = '#routes [data-id="gpt-*"]';
const TOOLS = { tools: [{ type: 'function', function: { name: 'look' } }] };

const withRoutes = (count) => (config) => {
  const route = config.routes['gpt-*'];
  const targets = [GPT, CLAUDE];
  config.routes = Object.fromEntries(
    Array.from({ length: count }, (_, n) => [`team-${n}`, { ...route, targets }]),
  );
};

describe.skipIf(!chromium)('the page in Chromium', () => {
  let browser;
  beforeAll(async () => {
    browser = await launch(chromium);
  });
  afterAll(() => browser?.close());

  async function watch(edit, view) {
    const readme = await startReadme(edit);
    const visit = await visitIn(browser, `${readme.proxy.url}/status`, view);
    const { page } = visit;
    return {
      ...readme,
      ...visit,
      press: (name) => page.getByRole('button', { name, exact: true }).first().press('Enter'),
      act: async (path) => (await readme.proxy.post(`/status/${path}`)).json(),
      // With SCREENSHOTS set to a folder, the cases leave pictures there to look at.
      picture: (name) =>
        process.env.SCREENSHOTS &&
        page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage: true }),
    };
  }

  /** OpenAI takes 20 ms until that is its usual. */
  async function warmUp({ vendors, pass, askTimes }) {
    vendors.openai = (call, response) => {
      pass(20);
      gptAnswers(call, response);
    };
    await askTimes(12);
  }

  /** OpenAI then hangs under two JSON requests a second, until it is degraded. */
  async function hang(watched) {
    const { vendors, ask, pass, status } = watched;
    await warmUp(watched);
    const usual = vendors.openai;
    vendors.openai = hangs;
    await eventually(async () => {
      ask().catch(() => {});
      pass(500);
      expect((await status()).routes[0].targets[0].state).toBe('degraded');
    });
    return usual;
  }

  test('a target that has never answered is untested, and a pattern shows the models that have', async () => {
    const { ask, sees, textOf } = await watch();
    await sees(GPT_ROUTE, /openai\/gpt-\*\s+Untested/);
    expect(await textOf('#routes')).not.toMatch(/Ready|Serving/);
    await ask();
    await ask({ model: 'gpt-5.4-mini' });
    await sees(
      `${GPT_ROUTE} .pattern`,
      /gpt-5.4-mini\s+Serving · 1 of 2 answers\s+openai\/gpt-5.4\s+Serving/,
    );
    expect(await textOf(`${GPT_ROUTE} .untested`)).toContain(CLAUDE);
  });

  test('a primary that hung is healthy again once it answers, though old requests are still stuck', async () => {
    const watched = await watch();
    const { vendors, ask, pass, sees, textOf } = watched;
    vendors.openai = await hang(watched);
    await sees('#problems', `${GPT} is degraded`);
    for (let probe = 0; probe < 6; probe++) {
      pass(31_000);
      await ask();
    }
    await sees(`${GPT_ROUTE} .ok`, new RegExp(`^${GPT}\\s+Serving`));
    expect(await textOf('#problems, #routes')).not.toMatch(/degraded|silent for/i);
  });

  test('a slow primary has its stand-in, its next probe, no talk of a first token, and a button', async () => {
    const watched = await watch();
    const { vendors, ask, sees, textOf, press, picture } = watched;
    const usual = await hang(watched);
    await ask();
    await sees(
      '[data-id="degraded openai"]',
      /silent for .* usually 20 ms.* is serving\.\s+Next probe\s+in \d+ s/s,
    );
    await sees(`${GPT_ROUTE} .ok`, CLAUDE);
    expect(await textOf('main')).not.toContain('first token');
    await picture('degraded');

    vendors.openai = usual;
    await press('Reset');
    await sees('#toast', 'Reset.');
    expect((await watched.status()).routes[0].targets[0].degradation).toBeNull();
    watched.pass(30_000);
    expect((await ask()).headers['x-understudy-provider']).toBe('openai');
  });

  test.each([
    ['down', isDown, 'is down on route gpt-*'],
    ['rate limited', throttles(600), 'has no ready key on route gpt-*'],
  ])(
    "when a pattern's vendor is %s, its stand-in is serving, and may not be paused unasked",
    async (_, fault, title) => {
      const { vendors, askTimes, page, sees, textOf, press, status } = await watch();
      vendors.openai = fault;
      await askTimes(6);
      await sees('#problems', `${GPT} ${title}`);
      await sees('#problems', `${CLAUDE} is serving`);
      expect(await textOf(`${GPT_ROUTE} .ok .name`)).toBe(CLAUDE);

      const asked = page.waitForEvent('dialog').then(async (dialog) => {
        await dialog.dismiss();
        return dialog.message();
      });
      await press('Pause anthropic');
      expect(await asked).toContain('no working target');
      expect((await status()).maintenance).toEqual([]);
    },
  );

  test('with both vendors down nothing is serving, and the page stays failing after the traffic stops', async () => {
    const { vendors, ask, askTimes, pass, sees, textOf, status } = await watch();
    await ask();
    vendors.openai = vendors.anthropic = isDown;
    await askTimes(6);
    await sees('h1', 'Requests are failing');
    expect(await textOf('#routes')).not.toContain('Serving');
    pass(83_000);
    await sees('h1', 'Some requests have nowhere to go');
    pass(120_000);
    await sees('#problems', 'No target of route gpt-* has answered since it failed');
    expect((await status()).status).toBe('failing');
  });

  test('with every provider paused, the page is failing', async () => {
    const { act, sees, status } = await watch();
    for (const name of ['openai', 'anthropic']) await act(`pause?provider=${name}`);
    await sees('h1', 'Some requests have nowhere to go');
    expect((await status()).status).toBe('failing');
  });

  test('four callers who hang are shown with their wait and their target, and can be found', async () => {
    const { vendors, leaveWaiting, pass, page, sees, proxy, picture } = await watch();
    vendors.openai = hangs;
    await leaveWaiting(4);
    pass(90_000);
    await sees('h1', 'Callers are waiting unanswered');
    await sees('#waiting', `4 requests have waited up to 1 min 30 s for ${GPT}`);
    expect(await proxy.metric('requests_waiting', { route: 'gpt-*' })).toBe(4);
    await page.locator('#request-id').fill('waits-2');
    await page.keyboard.press('Enter');
    await sees('#found', `waiting for ${GPT}`);
    await picture('waiting');
  });

  test('callers who hang while others are answered are shown too', async () => {
    const { vendors, leaveWaiting, ask, pass, sees } = await watch((config) => {
      config.defaults.slow = false;
    });
    vendors.openai = hangs;
    await leaveWaiting(13);
    pass(30_000);
    vendors.openai = gptAnswers;
    await ask();
    await sees('h1', 'Some callers are waiting unanswered');
    await sees('#problems', `13 requests have waited up to 30 s for ${GPT}`);
  });

  test.each(['hover', 'focus'])(
    'a fold of 40 routes keeps count under the %s, and the page stays put',
    async (hold) => {
      const { vendors, askTimes, page, sees } = await watch(withRoutes(40), {
        viewport: { width: 1080, height: 600 },
      });
      await sees('#routes', '40 healthy routes');
      await page.keyboard.press('Tab');
      await page.locator('#routes .fold button')[hold]();
      vendors.openai = vendors.anthropic = rejectsKey;
      await askTimes(1, { model: 'team-0' });
      await sees('#routes', /routes with a fault$/);
      expect(await page.evaluate(() => scrollY)).toBe(0);
    },
  );

  test.each([
    ['lacks tools', { capabilities: [] }, TOOLS, 'It cannot take tools, so 3 requests got an error'],
    ['is too small', { context_window: 100 }, saying('one two three '.repeat(300)), 'context window of 100'],
  ])('a fallback that %s is said to, and is not serving', async (_, limits, body, reason) => {
    const { vendors, ask, askTimes, sees, textOf, status, picture } = await watch(({ routes }) => {
      const [provider, model] = CLAUDE.split('/');
      routes['gpt-*'].targets[1] = { provider, model, ...limits };
    });
    vendors.openai = isDown;
    await ask();
    await askTimes(3, body);
    await sees('#problems', `${CLAUDE} cannot stand in on route gpt-*`);
    await sees('#problems', reason);
    await sees('#requests', `${CLAUDE} skipped (unsupported)`);
    expect(await textOf('main')).not.toMatch(/serving/i);
    expect((await status()).status).toBe('failing');
    await picture('unable');
  });

  test("a verdict on one caller is not shown as everyone's", async () => {
    const { vendors, askTimes, ask, sees, proxy } = await watch();
    vendors.openai = isDown;
    await askTimes(5, {}, bearer('alone'));
    await sees('#problems', `${GPT} is down on route gpt-*, for one caller`);
    await sees(GPT_ROUTE, 'Breaker open for one caller');
    expect(
      await proxy.metric('target_state', { route: 'gpt-*', state: 'breaker_open', holds_back: 'caller' }),
    ).toBe(1);
    await ask();
    await sees(GPT_ROUTE, /Breaker open ·/);
    expect(await proxy.metric('target_state', { route: 'gpt-*', holds_back: 'everyone' })).toBe(1);
  });

  test('a caller who is kept away from a target that serves the rest is shown, and can be let back', async () => {
    const { vendors, ask, askTimes, sees, textOf, press } = await watch();
    await ask();
    vendors.openai = refuses(500, 'The server crashed.');
    await askTimes(5, {}, bearer('poisonous'));
    await sees('#problems', `One caller is kept away from ${GPT}`);
    expect(await textOf('#routes')).not.toMatch(/Failing|Breaker/);
    vendors.openai = gptAnswers;
    const server = async () => (await ask({}, bearer('poisonous'))).headers['x-understudy-provider'];
    expect(await server()).toBe('anthropic');
    await press('Reset');
    await sees('#toast', 'Reset.');
    expect(await server()).toBe('openai');
  });

  test.skipIf(!REDIS_SERVER)('a pause while Redis is away is said to reach only this replica', async () => {
    const redis = await startRedis();
    const { sees, press } = await watch((config) => Object.assign(config, { redis: redis.url }));
    await redis.kill();
    await sees('#problems', 'Redis is failing');
    await press('Pause openai');
    await sees('#toast', 'only this replica knows');
    await sees('#maintenance', 'other replicas may not know');
  });

  test('a target that is resumed under a paused provider is said to stay out', async () => {
    const { act, sees, press } = await watch();
    await act(`pause?target=${CLAUDE}`);
    await act('pause?provider=anthropic');
    await press(`Resume ${CLAUDE}`);
    await sees('#toast', `${CLAUDE} stays out, because its provider anthropic is paused too.`);
  });

  test('a pause with no Redis is said to end with a restart, and to have ended', async () => {
    const { act, sees, proxy, config, clock, pass } = await watch();
    await act('pause?provider=openai');
    await sees('#maintenance', 'or when the proxy restarts');
    await proxy.close();
    pass(5000);
    const restarted = await createProxy(config, { clock, env: {}, log: pino({ enabled: false }) });
    onTestFinished(() => restarted.close());
    await restarted.listen({ port: Number(new URL(proxy.url).port) });
    await sees('#lost-pauses', 'ended the pause of openai');
  });

  test("a key is numbered by its place in the config's list, repeats included", async () => {
    const keys = ['A', 'A', 'B', 'C'].map((name) => `sk-${name}-0123456789`);
    const { vendors, askTimes, sees } = await watch(({ providers }) =>
      Object.assign(providers.openai, { keys }),
    );
    const broke = refuses(429, 'You exceeded your current quota.', { code: 'insufficient_quota' });
    vendors.openai = (call, response) => (call.key === keys[2] ? broke : gptAnswers)(call, response);
    await askTimes(3);
    await sees('#problems', /Key 3 of 4 \(\w+\) of openai is out of credit/);
    await sees('#keys', /1 of 4.*3 of 4.*4 of 4/s);
  });

  test('the title of a tab in the background follows an outage', async () => {
    const { vendors, ask, askTimes, page, sees } = await watch();
    await ask();
    await sees('h1', 'Users are being served');
    // A headless browser has no background, so the page is told that it is in one.
    await page.evaluate(() => Object.defineProperty(document, 'hidden', { value: true }));
    await page.waitForResponse('**/status.json');
    vendors.openai = vendors.anthropic = isDown;
    await askTimes(2);
    await eventually(async () => expect(await page.title()).toBe('Requests are failing · Understudy'));
  });

  test('each scene of the demo can be found, and its skips take one row with their reason', {
    timeout: 60_000,
  }, async () => {
    const demo = startCli(['demo', '--port', '0']);
    await eventually(() => expect(demo.output()).toContain('Ctrl-C'), 50_000);
    const { page, sees, textOf } = await visitIn(browser, demo.output().match(/http:\S+\/status/)[0]);
    await sees('#requests', /skipped \(degraded\).*and \d+ more/);
    const rows = await textOf('#requests summary');
    for (const reason of ['rate limit', 'overloaded']) expect(rows).toContain(`simulated: ${reason}`);
    expect(rows.match(/simulated: connection/g)).toHaveLength(4);
    expect(await page.locator('summary', { hasText: 'skipped (degraded)' }).count()).toBe(1);
  });

  test('a budget is a problem once it is spent, and is not green while it turns requests away', async () => {
    const { vendors, ask, page, sees, upstreams } = await watch((config) => {
      config.routes['gpt-*'].targets = [{ provider: 'openai', model: 'gpt-*', price: PRICE }];
      const clients = { web: { key: CLIENT_KEY, routes: ['gpt-*'], budget: { usd: 0.17, per: 'day' } } };
      Object.assign(config, { ledger: scratchLedger(), admin_key: ADMIN_KEY, clients });
    });
    await page.locator('#admin-key').fill(ADMIN_KEY);
    await page.keyboard.press('Enter');
    const spend = () => ask({ max_tokens: 8 }, bearer(CLIENT_KEY));
    await spend();
    let finish;
    vendors.openai = (call, response) => {
      finish = () => gptAnswers(call, response);
    };
    const running = spend();
    await eventually(() => expect(upstreams.openai.calls).toHaveLength(2));
    expect((await spend()).status).toBe(429);
    await sees('#problems', 'Client web was refused before its budget ran out');
    await sees('#panels .warn', 'its running requests are expected to spend the rest');
    finish();
    await running;
    await sees('#problems', 'Client web is over its budget');
  });

  test('when the cache answers every request in an outage, the headline says so', async () => {
    const { vendors, askTimes, pass, sees } = await watch(({ routes }) => {
      routes['gpt-*'].cache = { ttl: '1s', stale_if_error: '1h' };
    });
    await askTimes(2, saying('The same'));
    pass(5000);
    vendors.openai = vendors.anthropic = isDown;
    await askTimes(6, saying('The same'));
    await sees('h1', 'Callers are getting old answers from the cache');
  });

  test('the page loads and acts behind a reverse proxy that rewrites Host', async () => {
    const { proxy } = await startReadme();
    const front = createServer((incoming, outgoing) => {
      const headers = { ...incoming.headers, host: new URL(proxy.url).host };
      const onward = request(proxy.url + incoming.url, { method: incoming.method, headers }, (reply) =>
        reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
      );
      incoming.pipe(onward.on('error', () => outgoing.destroy()));
    });
    await once(front.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void front.close().closeAllConnections());
    const { page, sees, errors } = await visitIn(browser, `http://127.0.0.1:${front.address().port}/status`);
    await page.getByRole('button', { name: 'Pause openai', exact: true }).click();
    await sees('#maintenance', 'openai');
    expect(errors).toEqual([]);
  });

  test("the focus stays near after Resume, and after clearing a key's cooldown", async () => {
    const { vendors, ask, act, page, press } = await watch();
    const focusIs = (selector) => page.locator(`${selector}:focus`).waitFor();
    await act('pause?provider=openai');
    await press('Resume openai');
    await focusIs('[aria-label="Pause openai"]');
    vendors.openai = rejectsKey;
    await ask();
    await press('Clear key 1 of openai');
    await focusIs('[data-id="openai"] .key');
  });

  test('the filter finds the routes that are serving, and a chain that wraps is numbered', async () => {
    const edit = (config) => {
      withRoutes(8)(config);
      config.routes['team-3'].targets = [1, 2, 3].map((n) => `openai/gpt-${'long-name-'.repeat(5)}${n}`);
    };
    const { ask, page, sees, picture } = await watch(edit);
    await ask({ model: 'team-3' });
    await page.locator('#route-filter').fill('serving');
    await sees('#routes', /1 of 8\s+team-3/);
    const places = await page
      .locator('.chain > li')
      .evaluateAll((all) => all.map((one) => [one.offsetTop, getComputedStyle(one, '::before').content]));
    expect(new Set(places.map(([top]) => top)).size).toBeGreaterThan(1);
    expect(places.map(([, mark]) => mark)).toEqual(Array(3).fill('counter(place)'));
    await picture('wrapped');
  });
});
