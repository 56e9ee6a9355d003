import { expect, onTestFinished, vi } from 'vitest';
import { keyOf } from '../../../src/core/index.js';
import { Alarm } from '../../../src/transport/alarm.js';
import { eventually } from '../../support/process.js';
import { startChain } from '../../support/proxy.js';

export const ADMIN_KEY = 'admin-0123456789';
export const CLIENT_KEY = 'client-0123456789';
export const LOCKED = { clients: { app: { key: CLIENT_KEY } }, admin_key: ADMIN_KEY };
export const TRIPS_AT_ONCE = { retry: false, breaker: { failures: 1, cooldown: '30s' } };

export const bearer = (key) => ({ authorization: `Bearer ${key}` });
export const fingerprintOf = (secret) => keyOf(secret).fingerprint;
export const saying = (content) => ({ messages: [{ role: 'user', content }] });

/** A clock that stands still until `pass(ms)`. */
export function woundClock() {
  // The proxy would take a jump of its clock for a stall of its own, and blame no provider for the wait.
  const lateness = vi.spyOn(Alarm.prototype, 'overdueMs').mockReturnValue(0);
  onTestFinished(() => lateness.mockRestore());
  let now = Date.UTC(2030, 0, 1);
  return {
    clock: () => now,
    pass(ms) {
      now += ms;
    },
  };
}

export const statusAt = async ({ url }, headers) => (await fetch(`${url}/status.json`, { headers })).json();

/** `startChain` on a `woundClock`, with `status()` to read /status.json. */
export async function startWatched(scripts, settings = {}) {
  const { clock, pass } = woundClock();
  const chain = await startChain(scripts, { ...settings, options: { clock } });
  return { ...chain, pass, clock, status: (headers) => statusAt(chain.proxy, headers) };
}

/** Opens a page for the current test. `sees(selector, text)` waits until the page shows that text there. */
export async function visitIn(browser, url, view) {
  const page = await browser.newPage(view);
  onTestFinished(() => page.close());
  const errors = [];
  const fetched = [];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (line) => line.type() === 'error' && errors.push(line.text()));
  page.on('request', (request) => fetched.push(request.url()));
  await page.goto(url);
  const textOf = async (selector) => (await page.locator(selector).allInnerTexts()).join();
  const sees = (selector, text) => eventually(async () => expect(await textOf(selector)).toMatch(text), 8000);
  return { page, errors, fetched, textOf, sees };
}
