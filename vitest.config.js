import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.{js,ts}'],
    testTimeout: 30_000,
    hookTimeout: 60_000,
    // Most tests wait on sockets, so no core needs to be kept free.
    maxWorkers: '100%',
  },
});
