import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { LedgerFile } from '../../../src/features/spend/ledger/file.js';
import { findRequest } from '../../../src/features/spend/ledger/requests.js';
import { freePort, scratchFolder } from '../../support/process.js';
import { startProxy } from '../../support/proxy.js';
import { answers, inOrder, isDown, refuses } from '../../support/upstream.js';
import { connect, copyOf, ledgerOf, rowOf, rowsIn, run, select, startPriced } from './support.js';

const ADMIN = { admin_key: 'admin-0123456789abcdef' };
const ONE_TRY = { retry: { attempts: 1 } };
const idOf = (reply) => reply.headers['x-request-id'];

function folderWith(config) {
  const cwd = scratchFolder();
  writeFileSync(
    join(cwd, 'understudy.yaml'),
    JSON.stringify({ providers: { openai: { keys: '${UNSET}' } }, ...config }),
  );
  return cwd;
}

const lookUp = async ({ url }, id) =>
  (
    await fetch(`${url}/status/requests/${id}`, { headers: { authorization: `Bearer ${ADMIN.admin_key}` } })
  ).json();

describe('understudy why', () => {
  it('says that a request stayed where its conversation was, and does not count that as trouble', async () => {
    const scripts = { a: inOrder(isDown, answers('a')), b: answers('b') };
    const { proxy, ask, ledger } = await startPriced(scripts, { route: ONE_TRY });
    const ids = [];
    for (let turn = 0; turn < 3; turn++) ids.push(idOf(await ask({}, { 'x-session-id': 'task' })));
    await proxy.close();
    const { output } = await run(['why', 'task'], { cwd: folderWith({ ledger }) });
    expect(ids.map((id) => output.includes(id))).toEqual([true, false, true]);
    expect(output.split(ids[2]).map((part) => part.includes('It stayed on a fallback'))).toEqual([
      false,
      true,
    ]);
  });

  it("tells each attempt and what to do, from the config's ledger, with the proxy gone", async () => {
    const noCredit = refuses(429, 'You exceeded your current quota.', {
      code: 'insufficient_quota',
      headers: { 'x-request-id': 'up_1' },
    });
    const { proxy, ask, ledger } = await startPriced({ a: noCredit, b: answers('Hi') });
    const id = idOf(await ask({ user: 'ann\u001b[2J' }));
    const next = idOf(await ask());
    await proxy.close();
    const cwd = folderWith({ ledger });
    const { code, output } = await run(['why', id], { cwd });
    expect([code, ...output.split('\n')]).toEqual([
      0,
      expect.stringMatching(`^${id} was answered by b/b-model in .*, in spite of a failure.$`),
      expect.stringMatching(/^Ended 20.*, route chat, client web, user ann\\u001b\[2J$/),
      '',
      expect.stringMatching(/^1\. a\/a-model \(key .* with a 429: the key is out of credit \(billing\)\.$/),
      '   "You exceeded your current quota."',
      "   The provider's id for it is up_1.",
      expect.stringMatching(/^2\. b\/b-model .* answered/),
      'Cost: $0.10.',
      '',
      'What to do:',
      expect.stringContaining('Add credit'),
      '',
    ]);
    expect((await run(['why', next], { cwd })).output).toContain(
      'a/a-model was skipped: the key is out of credit',
    );
  });

  it("finds a plain success by the caller's own id, and a refusal that reached no provider", async () => {
    const { proxy, ask, ledger } = await startPriced(
      { a: answers('Hi') },
      { web: { budget: { usd: 0.1, per: 'day' } } },
    );
    const id = idOf(await ask({ user: 'ann' }, { 'x-request-id': "order '7'" }));
    const refused = idOf(await ask());
    await proxy.close();
    expect(JSON.parse((await run(['why', "order '7'", ledger, '--json'])).output)).toMatchObject({
      ...{ id, outcome: 'success', user: 'ann', served_by: 'a/a-model' },
      attempts: [{ result: 'ok' }],
    });
    expect((await run(['why', refused, ledger])).output).toMatch(
      /was refused with a 429: the budget of the client .* was used up.*No attempt was made.*Raise the client's `budget`/s,
    );
    expect(await run(['why', 'req_none', ledger])).toEqual({
      code: 1,
      output: expect.stringContaining('no request has the id'),
    });
  });

  it('tells the latest request, and a session by the name that `usage` prints', async () => {
    const { proxy, ask, ledger } = await startPriced(
      { a: inOrder(isDown, answers('Hi')), b: answers('Hi') },
      { route: ONE_TRY },
    );
    const inSession = { 'x-session-id': `night-${'0'.repeat(60)}` };
    const ids = [idOf(await ask({}, inSession)), idOf(await ask({}, inSession)), idOf(await ask())];
    await proxy.close();
    expect((await run(['why', '--last'], { cwd: folderWith({ ledger }) })).output).toMatch(
      `${ids[2]} was answered`,
    );
    const [printed] = (await run(['usage', ledger, '--by', 'session'])).output.match(/^night\S+/m);
    expect(JSON.parse((await run(['why', printed, ledger, '--json'])).output)).toMatchObject({
      ...{ session: inSession['x-session-id'], requests: 2, saved: 1, cost: { usd: 0.2 } },
      // The session stays where its first request was answered.
      served_by: { 'b/b-model': 2 },
      histories: [{ id: ids[0], outcome: 'saved' }, { id: ids[1] }],
    });
    expect((await run(['why', printed, ledger])).output).toMatch(
      /^Session night.* made 2 requests.*a\/a-model .* failed/s,
    );
    expect(await run(['why'])).toEqual({ code: 1, output: expect.stringContaining('--last') });
  });

  it("reads a first release's ledger", async () => {
    const ledger = copyOf('ledger-v1.sqlite');
    const { request } = rowsIn(ledger).find(({ result }) => result !== 'ok');
    expect((await run(['why', request, ledger])).output).toMatch(
      /in spite of a failure.*\n1\. .* failed: .*\n2\. .* answered\./s,
    );
    expect((await run(['why', '--last', ledger])).output).toContain(rowsIn(ledger).at(-1).request);
  });

  it('asks the running proxy where there is no ledger, with the admin key of the config', async () => {
    const { proxy, ask } = await startPriced(
      { a: isDown },
      { top: { ...ADMIN, ledger: undefined }, route: ONE_TRY },
    );
    const id = idOf(await ask());
    const why = (args, cwd) => run(['why', ...args, '--url', `${proxy.url}/v1/`], { cwd });
    expect(await why([id], folderWith(ADMIN))).toEqual({
      code: 0,
      output: expect.stringMatching(/failed.* with a 503/),
    });
    expect((await why(['--last'], folderWith(ADMIN))).output).toContain(`${id} failed`);
    expect(await why([id])).toEqual({ code: 1, output: expect.stringContaining('Give it with --key') });
    expect(await why(['../none?', '--key', ADMIN.admin_key])).toEqual({
      code: 1,
      output: expect.stringContaining('says: No '),
    });
  });

  it('says so when the proxy cannot be asked', async () => {
    const closed = `http://127.0.0.1:${await freePort()}`;
    expect(await run(['why', 'req_1', '--url', closed])).toEqual({
      code: 1,
      output: expect.stringContaining('ECONNREFUSED'),
    });
    expect((await run(['why', 'req_1', '--url', 'nonsense'])).output).toContain("must be a proxy's address");
  });
});

describe("the ledger's histories", () => {
  it('reach the status page at once, after a restart, and while the file is locked', async () => {
    const { proxy, ask, config, ledger } = await startPriced({ a: answers('Hi') }, { top: ADMIN });
    const id = idOf(await ask());
    expect(await lookUp(proxy, id)).toMatchObject({ id, outcome: 'success' });
    await proxy.close();
    const again = await startProxy(config);
    const lock = connect(ledger);
    lock.exec('BEGIN IMMEDIATE');
    const found = await Promise.all([id, 'req_none', id].map((each) => lookUp(again, each)));
    lock.exec('ROLLBACK');
    expect(found).toMatchObject([{ id }, { error: { code: 'request_not_found' } }, { id }]);
  });

  it('hold no prompt, though the provider quotes it', async () => {
    const content = 'the launch code is swordfish-1234';
    const { proxy, ask, ledger } = await startPriced(
      { a: refuses(500, `Cannot parse: ${content}`), b: refuses(400, `Invalid: ${content}`) },
      { route: ONE_TRY },
    );
    await ask({ messages: [{ role: 'user', content }] });
    await proxy.close();
    expect(select(ledger, 'SELECT history FROM requests')).toMatchObject([
      { history: expect.stringContaining('bad_request') },
    ]);
    expect(readFileSync(ledger, 'latin1')).not.toMatch(/swordfish|sk-[ab]-0123/);
  });

  it('keep 100 refusals a minute', async () => {
    const { proxy, ask, ledger } = await startPriced(
      { a: answers('Hi') },
      { web: { budget: { usd: 0, per: 'day' } } },
    );
    for (let n = 0; n < 110; n++) await ask();
    await proxy.close();
    expect(select(ledger, 'SELECT * FROM requests')).toHaveLength(100);
  });

  it('are found by indexes alone', async () => {
    const file = await LedgerFile.open(await ledgerOf([rowOf()]));
    const steps = [];
    const planner = {
      async queryInBackground(sql) {
        steps.push(...(await file.query(`EXPLAIN QUERY PLAN ${sql}`)).map(({ detail }) => detail));
        return [];
      },
    };
    await findRequest(planner, 'req_1');
    file.close();
    expect(steps.filter((step) => /^(SCAN|SEARCH)/.test(step))).toEqual(
      Array(3).fill(expect.stringContaining('USING INDEX')),
    );
  });
});
