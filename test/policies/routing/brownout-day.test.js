import { expect, test } from 'vitest';
import { BROWNOUTS, DAY_MS, runTraffic, timeToNotice } from '../../support/traffic.js';

// The figures that this prints with `--reporter=verbose` are those of docs/brownouts.md.
const RATES = [0.1, 1, 50];
const SEEDS = [1, 2, 3, 4, 5];

test.for(RATES)(
  'a healthy day at %s requests a second moves under one in 200',
  { timeout: 600_000 },
  async (perSecond, { annotate }) => {
    const { share } = runTraffic({ perSecond, ms: DAY_MS, seed: 1 });
    await annotate(`${(100 * share).toFixed(3)}% moved`);
    expect(share).toBeLessThan(0.005);
  },
);

const cases = Object.keys(BROWNOUTS).flatMap((name) => RATES.map((perSecond) => ({ name, perSecond })));

test.for(cases)(
  '$name: noticed at $perSecond requests a second',
  async ({ name, perSecond }, { annotate }) => {
    const times = SEEDS.map((seed) => timeToNotice(BROWNOUTS[name], perSecond, seed)).sort((a, b) => a - b);
    await annotate(`noticed after ${Math.round(times[2] / 1000)} s`);
    expect(times[0]).toBeGreaterThan(0);
    // The time that it takes for the calls to show it, and then for enough of them to come.
    expect(times[2]).toBeLessThan(15_000 + 50_000 / perSecond);
  },
);
