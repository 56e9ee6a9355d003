// A rehearsal on a real small model. UNDERSTUDY_TEST_MODEL is the path of a SmolLM2 Instruct model, as GGUF.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder, startCli } from '../support/process.js';
import { LLAMA_SERVER, startLlama } from './server.js';

const model = process.env.UNDERSTUDY_TEST_MODEL;

test.skipIf(!LLAMA_SERVER || !model)(
  'a real model is rehearsed, and is blamed only for its own answers (needs llama-server and UNDERSTUDY_TEST_MODEL)',
  async () => {
    const local = await startLlama('smol', { model, context: 2048 });
    const target = { provider: 'local', model: 'smol', max_output_tokens: 100 };
    // The primary is not tried, so it is taken to have every ability.
    const config = {
      providers: {
        own: { type: 'anthropic', base_url: local.provider.base_url, auth: 'caller' },
        local: local.provider,
      },
      routes: { chat: { targets: ['own/big', target], resume: true, retry: { attempts: 1 } } },
    };
    const cwd = scratchFolder();
    writeFileSync(join(cwd, 'understudy.yaml'), JSON.stringify(config));
    const { exited, output } = startCli(['rehearse', '--json', '--dialect', 'messages', '--timeout', '5m'], {
      cwd,
    });
    expect(await exited).toBe(1);
    const report = JSON.parse(output().slice(output().indexOf('{')));
    const { results, gaps } = report.targets[1];
    const { image, reasoning, stream, tools, ...others } = Object.fromEntries(
      results.map((each) => [each.ability, each]),
    );

    // The server has no projector, and the model no thoughts. So small a model gets the other tasks right only at times.
    expect(image).toMatchObject({ status: 'failed', fault: 'provider' });
    expect(gaps).toContain('image');
    expect(reasoning).toMatchObject({ status: expect.stringMatching(/absent|failed/), fault: 'model' });
    expect(tools.status).toMatch(/^(?:ok|failed)$/);
    expect(stream.speed.tokens_per_second).toBeGreaterThan(0);
    for (const { ability, status, fault } of [stream, ...Object.values(others)])
      expect(`${ability}: ${status} ${fault}`).toMatch(/: (?:ok undefined|failed model)$/);
    expect(report.spent_usd).toBe(0);
  },
  600_000,
);
