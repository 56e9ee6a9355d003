// A spell on a fallback that opens no breaker.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { eventually } from '../../support/process.js';
import { refuses, throttles } from '../../support/upstream.js';
import { CLAUDE, gptAnswers, startReadme } from '../status/readme.js';
import { bearer } from '../status/support.js';
import { MINUTE, startHook } from './support.js';

const SPELL = `Understudy: ${CLAUDE} is serving in place of openai/gpt-* (rate_limit), on the route gpt-*`;

async function start(edit) {
  const hook = await startHook();
  const readme = await startReadme((config) => {
    config.notify = hook.url;
    edit?.(config);
  });
  return { ...readme, hook, hears: (...texts) => eventually(() => expect(hook.texts()).toEqual(texts)) };
}

test('a rate limit that names a long wait is told of at once, and so is its end', async () => {
  const { vendors, ask, askTimes, pass, hears } = await start();
  vendors.openai = throttles(1800);
  await askTimes(3);
  const began = `${SPELL}. openai/gpt-* will be tried again in 30 min.`;
  await hears(began);
  vendors.openai = gptAnswers;
  pass(31 * MINUTE);
  await ask();
  await hears(began, 'Understudy: openai/gpt-* is back in use on the route gpt-*.');
});

test('short rate limits are told of once they have gone on for five minutes', async () => {
  const { vendors, ask, pass, hook, hears } = await start();
  vendors.openai = throttles(20);
  const minutesOfTraffic = async (count) => {
    for (let minute = 0; minute < count; minute++) {
      pass(MINUTE);
      await ask();
    }
  };
  await minutesOfTraffic(4);
  await sleep(2500);
  expect(hook.texts()).toEqual([]);
  await minutesOfTraffic(2);
  await hears(`${SPELL}. That has lasted 5 min 0 s. openai/gpt-* will be tried again in 20 s.`);
});

test("a caller's spent plan is told of, and its login is not", async () => {
  const { vendors, askTimes, hears } = await start(({ providers: { openai } }) =>
    Object.assign(openai, { auth: 'caller', keys: undefined }),
  );
  vendors.openai = refuses(429, 'The usage limit has been reached', {
    type: 'usage_limit_reached',
    resets_in_seconds: 3 * 3600,
    headers: { 'retry-after': 3 * 3600 },
  });
  await askTimes(2, {}, bearer('my-own-login'));
  await hears(`${SPELL}, for one caller. openai/gpt-* will be tried again in 3 h 0 min.`);
});
