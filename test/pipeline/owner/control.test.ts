import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { soleAnswer } from '../../../src/host/owner/client.js';
import { serveControl } from '../../../src/host/owner/control.js';
import { askOwner } from '../../../src/host/owner/control-client.js';
import { scratch } from '../../support/index.js';

test('a request that takes minutes is not cut off while the owner answers pings', async () => {
  const dir = scratch();
  const item = '漢'.repeat(100_000);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const server = await serveControl(dir, {
    converse: () => undefined,
    async *answer({ name }) {
      for (let ms = 0; name === 'slow' && ms < 180_000; ms += 100) {
        vi.advanceTimersByTime(100);
        await nextTurn();
      }
      yield item;
    },
  });
  onTestFinished(() => server.close());
  const answers = await askOwner(dir, 'slow', []);
  expect(answers && (await soleAnswer(answers))).toBe(item);
});
