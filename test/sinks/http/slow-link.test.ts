import { expect, test } from 'vitest';
import { KiB } from '../../../src/support/units.js';
import { sleep } from '../../../src/support/wait.js';
import { makeCertificates } from '../../support/certificates.js';
import { startCollector } from '../../support/collector.js';
import { scratch, until } from '../../support/index.js';
import { DELIVERED, openHttpSink } from './open.js';

test.each([
  [408, true],
  [502, true],
  [504, true],
  ['reset', true],
  ['hang', true],
  [429, undefined],
  [503, undefined],
] as const)('after %s, shrink is %s', async (reply, shrink) => {
  const { url } = await startCollector(() => reply);
  const { send } = await openHttpSink({ url, timeout: reply === 'hang' ? '200ms' : '1m' });
  const outcome = await send([{}, {}]);
  expect([outcome.kind, 'shrink' in outcome ? outcome.shrink : undefined]).toEqual(['retry', shrink]);
});

test.each(['http', 'https'])('a lone record gets the time that it needs over %s', async (protocol) => {
  const baseDir = scratch();
  const secure = protocol === 'https';
  const { url, requests } = await startCollector(
    () => sleep(300).then(() => 200),
    secure ? { tls: makeCertificates(baseDir) } : {},
  );
  const options = { url, timeout: '100ms', ...(secure && { tls: { ca: 'ca.pem' } }) };
  const { send } = await openHttpSink(options, { baseDir });
  const record = { msg: 'x'.repeat(100 * KiB) };
  expect((await send([record])).kind).toBe('retry');
  await until(async () => expect(await send([record])).toEqual(DELIVERED), 10_000);
  expect(requests.length).toBeLessThan(6);
  expect((await send([record, record])).kind).toBe('retry');
});
