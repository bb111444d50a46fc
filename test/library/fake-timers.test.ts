// The built library, as an app's own tests would load it. Jest's timers are in test/interop/jest-library.test.ts.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { appFolder, TO_FILE } from '../support/apps.js';
import { ROOT, startDaemon } from '../support/index.js';

const { open }: typeof import('../../src/index.js') = createRequire(import.meta.url)(
  join(ROOT, 'dist/index.cjs'),
);
const WITH_CONSUMER = `${TO_FILE}  work: { bindings: ["#"], sinks: { app: { type: consumer } } }\n`;

test.each(['this process', 'a daemon'])(
  "vitest's fake timers stop nothing when %s owns the spool",
  async (owner) => {
    const app = appFolder({ 'topiclog.yaml': WITH_CONSUMER });
    if (owner === 'a daemon') await startDaemon({ cwd: app.cwd });
    vi.useFakeTimers({ now: 1_700_000_000_000 });
    onTestFinished(() => void vi.useRealTimers());
    const pipeline = await open({ config: join(app.cwd, 'topiclog.yaml') });
    const subscription = pipeline.subscribe('#');
    const consumed = new Promise((resolve) => pipeline.consume('work/app', ({ record }) => resolve(record)));
    for (const n of [0, 1, 2]) await pipeline.publish('a', { n });
    expect((await subscription.next()).value?.record).toEqual({ time: 1_700_000_000_000, n: 0 });
    expect(await consumed).toMatchObject({ n: 0 });
    vi.runAllTimers();
    await pipeline.close();
  },
);
