import { afterEach, expect, test, vi } from 'vitest';
import { eventually } from '../../support/process.js';
import { answers } from '../../support/upstream.js';
import { asking, idOf, startRecording } from './support.js';

// A disk whose appends first wait for `disk.before`, which may fail.
const disk = vi.hoisted(() => ({ before: undefined }));
vi.mock('node:fs/promises', async (original) => {
  const fs = await original();
  async function open(...args) {
    const file = await fs.open(...args);
    const append = file.appendFile.bind(file);
    file.appendFile = async (bytes) => {
      await disk.before?.();
      return append(bytes);
    };
    return file;
  }
  return { ...fs, open };
});
afterEach(() => {
  disk.before = undefined;
});

test('a full disk costs no request, is reported once, and is written to when it has room', async () => {
  const { proxy, recorded } = await startRecording({ a: answers('Hi.') });
  disk.before = () => Promise.reject(new Error('ENOSPC: no space left on device'));
  for (const count of [1, 2]) {
    expect((await proxy.chat()).text).toBe('Hi.');
    await eventually(async () => expect(await proxy.metric('recorder_dropped_total')).toBe(count));
  }
  disk.before = undefined;
  const id = idOf(await proxy.chat());
  expect(await recorded()).toMatchObject([{ id }]);
  expect(proxy.logs.filter(({ msg }) => msg.includes('recorder'))).toMatchObject([
    { cause: expect.stringContaining('ENOSPC') },
    { msg: 'the recorder is writing again' },
  ]);
});

test('a disk that hangs costs no request, and the backlog stops growing', async () => {
  const { proxy, recorded } = await startRecording(
    { a: answers('Hi.') },
    { recorder: { max_size: '128MB' } },
  );
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  disk.before = () => released;
  const large = asking('x'.repeat(10 * 2 ** 20));
  for (let n = 0; n < 8; n++) expect((await proxy.chat(large)).text).toBe('Hi.');
  expect(await proxy.metric('recorder_dropped_total')).toBe(2);
  release();
  expect(await recorded()).toHaveLength(6);
});
