import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findProgram, startServing } from '../../support/process.js';
import { answers, inOrder, isDown, refuses, rejectsKey, startUpstream } from '../../support/upstream.js';
import { launch } from './browser.js';
import { ADMIN_KEY, bearer, CLIENT_KEY, LOCKED, startWatched, TRIPS_AT_ONCE, visitIn } from './support.js';

const chromium = findProgram('chromium');
const fine = answers('Fine.');
const HOSTILE = '</p><img src=x onerror="document.title=1"><script>document.title=1</script>';

describe.skipIf(!chromium)('the page in Chromium', () => {
  let browser;
  beforeAll(async () => {
    browser = await launch(chromium);
  });
  afterAll(() => browser?.close());

  const visit = (url, view) => visitIn(browser, url, view);

  test('follows an outage live, with nothing from outside, and resets the breaker', async () => {
    const { proxy, pass } = await startWatched(
      { a: inOrder(isDown, fine), b: fine },
      { route: TRIPS_AT_ONCE },
    );
    const { page, errors, fetched, sees } = await visit(`${proxy.url}/status`);
    await sees('#overview', 'Ready to serve');
    await proxy.chat();
    await sees('#problems', 'a/a-model is down on route chat');
    await sees('.target.ok', 'b/b-model');
    expect(await page.locator('.chart rect.saved').count()).toBe(1);
    pass(12_000);
    await sees('#problems', 'in 18 s');

    await page.getByRole('button', { name: 'Reset breaker' }).click();
    await sees('.target.untested', 'a/a-model');
    expect((await proxy.chat()).headers['x-understudy-provider']).toBe('a');
    await sees('.target.ok', 'a/a-model');
    expect(errors).toEqual([]);
    expect(fetched.filter((url) => !url.startsWith(`${proxy.url}/status`))).toEqual([]);
  });

  test('shows hostile text as text, within the width of a phone', async () => {
    const top = { defaults: TRIPS_AT_ONCE };
    const { proxy } = await startWatched({ a: refuses(503, `${HOSTILE}${'W'.repeat(300)}`) }, { top });
    const model = `a/<svg/onload=alert()>${'M'.repeat(200)}`;
    await proxy.chat({ model });
    const { page, errors, sees } = await visit(`${proxy.url}/status`, {
      viewport: { width: 320, height: 640 },
    });
    await page.locator('summary').click();
    await sees('#problems', HOSTILE);
    await sees('#requests', HOSTILE);
    await sees('#routes', model);
    expect(await page.locator('main :is(img, script, [onload])').count()).toBe(0);
    const tooWide = (all) =>
      all.filter((one) => one.getBoundingClientRect().right > 320).map((one) => one.outerHTML.slice(0, 80));
    expect((await page.locator('body *').evaluateAll(tooWide)).join()).toBe('');
    await page.getByRole('button', { name: 'Reset breaker' }).click();
    await page.locator('#problems').waitFor({ state: 'detached' });
    expect(errors).toEqual([]);
  });

  test('asks for the admin key, keeps it out of URLs, and clears a cooldown with it', async () => {
    const { proxy } = await startWatched({ a: rejectsKey, b: fine }, { top: LOCKED });
    await proxy.chat({}, { headers: bearer(CLIENT_KEY) });
    const { page, fetched, sees } = await visit(`${proxy.url}/status/`);
    const enter = async (key) => {
      await page.locator('#admin-key').fill(key);
      await page.keyboard.press('Enter');
    };
    await enter(CLIENT_KEY);
    await page.getByText('That is not the admin key.').waitFor();
    await enter(ADMIN_KEY);
    await sees('#keys', '5 min 0 s left, for all models');

    await page.reload();
    await page.getByRole('button', { name: 'Clear cooldown' }).click();
    await sees('.target.untested', 'a/a-model');
    expect(fetched.join()).not.toContain(ADMIN_KEY);
    await page.getByRole('button', { name: 'Sign out' }).click();
    await page.locator('#sign-in').waitFor();
    expect(await page.locator('main').innerText()).toBe('');
  });

  test('says what to set when there are clients and no admin key', async () => {
    const { proxy } = await startWatched({ a: fine }, { top: { clients: LOCKED.clients } });
    await (await visit(`${proxy.url}/status`)).sees('#notice', 'Set `admin_key`');
  });

  test('marks a drill, and holds the list still while a row is open', async () => {
    const targets = { a: { chaos: { rate: 1, faults: ['timeout'] } } };
    const { proxy } = await startWatched({ a: fine, b: fine }, { targets });
    await proxy.chat();
    const { page, sees } = await visit(`${proxy.url}/status`);
    await sees('#drills', '100% of attempts on a/a-model');
    await page.locator('summary').click();
    await sees('.attempts .tag.drill', 'drill');
    await proxy.chat();
    await sees('#overview', '2 of 2 requests');
    expect(await page.locator('details').count()).toBe(1);
    await page.locator('details[open] summary').click();
    await page.mouse.move(0, 0);
    await page.locator('details').nth(1).waitFor();
    await page.getByRole('button', { name: 'Failed' }).click();
    await sees('#requests', 'No request');
  });

  test("draws the features' panels as text, with their levels and bars", async () => {
    const { proxy, status } = await startWatched({ a: fine });
    const panels = [
      { title: 'Spend', rows: [{ label: HOSTILE, value: '$9 of $10', level: 'warn', share: 0.9 }] },
    ];
    const { page, sees } = await visit(`${proxy.url}/status`);
    const json = { ...(await status()), panels };
    await page.route('**/status.json', (route) => route.fulfill({ json }));
    await sees('#panels .warn', HOSTILE);
    expect(await page.locator('#panels rect').getAttribute('width')).toBe('90%');
  });

  describe.each([
    ['a desktop', { width: 1280, height: 800 }],
    ['a phone', { width: 390, height: 844 }],
  ])('with 40 routes and a dead provider, on %s', (name, viewport) => {
    async function visitCompany() {
      const names = Array.from({ length: 40 }, (_, at) => `team-${at}`);
      const routes = Object.fromEntries(
        names.map((route, at) => [route, at < 30 ? [`a/m${at}`, 'b/spare'] : ['b/spare']]),
      );
      const broke = refuses(429, 'You exceeded your current quota.', { code: 'insufficient_quota' });
      const { proxy } = await startWatched(
        {
          a: isDown,
          b: (call, response) => (call.key === 'sk-two-0123456789' ? broke : fine)(call, response),
        },
        {
          route: { targets: [] },
          top: { routes, defaults: TRIPS_AT_ONCE },
          providers: { b: { keys: ['one', 'two', 'three'].map((key) => `sk-${key}-0123456789`) } },
        },
      );
      for (const model of names) await proxy.chat({ model }, { headers: { 'x-request-id': `id-${model}` } });
      const visited = await visit(`${proxy.url}/status`, { viewport });
      await visited.sees('#problems', 'Key 2 of 3');
      return { proxy, ...visited };
    }

    test('the first screen has one problem for it and one for the dead key, and the rest folds', async () => {
      const { page, sees } = await visitCompany();
      const problems = page.locator('#problems .problem h3');
      expect([await problems.count(), (await problems.last().boundingBox()).y < viewport.height]).toEqual([
        2,
        true,
      ]);
      const { scrollWidth, scrollHeight } = await page.evaluate(() => {
        const { scrollWidth, scrollHeight } = document.documentElement;
        return { scrollWidth, scrollHeight };
      });
      expect([scrollWidth, scrollHeight < 5 * viewport.height]).toEqual([viewport.width, true]);
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage: true });
      await sees('#routes', '10 healthy routes');
      await page.locator('#route-filter').pressSequentially('team-39');
      await sees('#routes', '1 of 40');
    });

    test('the keyboard finds a request, keeps its place through updates, and pauses a provider', async () => {
      const { page, proxy, sees } = await visitCompany();
      await page.locator('#request-id').pressSequentially('id-team-0');
      await page.keyboard.press('Enter');
      await sees('#found', 'a/m0');

      await page.locator('#requests summary').first().focus();
      await page.keyboard.press('Tab');
      const focused = () => page.evaluate(() => document.activeElement.parentElement.dataset.id);
      const before = await focused();
      await proxy.chat({ model: 'team-1' });
      await sees('#overview', '41 of 41');
      await page.keyboard.press('Enter');
      expect([await focused(), await page.locator('details[open]').getAttribute('data-id')]).toEqual([
        before,
        before,
      ]);

      await page.getByRole('button', { name: 'Pause a', exact: true }).press('Enter');
      await sees('#maintenance', 'Resumes by itself');
    });
  });

  test('follows the colour scheme', async () => {
    const { proxy } = await startWatched({ a: fine });
    const { page } = await visit(`${proxy.url}/status`, { colorScheme: 'light' });
    const redOfPage = () =>
      page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)));
    expect(await redOfPage()).toBeGreaterThan(200);
    await page.emulateMedia({ colorScheme: 'dark' });
    expect(await redOfPage()).toBeLessThan(50);
  });

  test('a page of another origin cannot reset a breaker, though `cors` allows it', async () => {
    const { proxy, status } = await startWatched(
      { a: isDown, b: fine },
      { route: TRIPS_AT_ONCE, top: { cors: '*' } },
    );
    await proxy.chat();
    const other = await startWatched({ a: fine });
    const { page } = await visit(`${other.proxy.url}/healthz`);
    const url = proxy.url + (await status()).problems[0].action.path;
    await page.evaluate((to) => fetch(to, { method: 'POST', mode: 'no-cors' }).then(() => {}), url);
    expect((await status()).routes[0].targets[0].state).toBe('breaker_open');
  });

  test('works from the built command, and says so when the proxy has gone', async () => {
    const upstream = await startUpstream(fine);
    const proxy = await startServing({
      providers: { a: { base_url: upstream.url } },
      routes: { chat: ['a/m'] },
    });
    await proxy.chat();
    const { sees } = await visit(`${proxy.url}/status`);
    await sees('#overview', 'Users are being served');
    proxy.child.kill();
    await sees('#notice', 'The proxy does not answer. What you see is from');
  });
});
