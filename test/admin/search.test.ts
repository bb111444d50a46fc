import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Bar, Findings } from '../../src/admin/protocol.js';
import { Histogram } from '../../src/admin/search/histogram.js';
import { until } from '../support/index.js';
import { ADMIN, retaining, SOURCE, STALLING, stalledIn, startAdmin } from './support.js';

const START = Date.parse('2026-03-01T10:00Z');

const lastIn = (lines: string) => JSON.parse(lines.trim().split('\n').at(-1) as string);

async function startSearchable(config: string, files = {}) {
  const admin = await startAdmin(config, files);
  await admin.logIn();
  async function search(request: object): Promise<Findings> {
    const { state, findings, error } = lastIn(await text(await admin.post('search', request)));
    expect([state, error]).toEqual(['done', undefined]);
    return findings;
  }
  return { ...admin, search };
}

function countsIn(bars: Bar[]) {
  const counts: Record<string, number> = {};
  for (const [level, count] of bars.flatMap((bar) => bar.counts))
    counts[level] = (counts[level] ?? 0) + count;
  return counts;
}

test('the total and the bars cover all matches, and the pages hold each once, newest first', async () => {
  const { send, search } = await startSearchable(ADMIN + SOURCE + retaining());
  // They arrive out of order, and many share a time.
  const records = Array.from({ length: 300 }, (_, n) => ({
    n,
    time: START + ((n * 7) % 40) * 1000,
    level: n % 3 ? 30 : 50,
    system: n % 2 ? 'core' : 'biz',
  }));
  await send(...records.slice(0, 150));
  await send(...records.slice(150));
  const query = { patterns: ['core.#'], where: ['n<240'] };
  const first = await search(query);
  const second = await search({ ...query, before: first.records.at(-1)?.position });
  expect([first.total, first.newer, second.total, second.newer]).toEqual([120, 0, 120, 100]);
  expect(countsIn(second.bars)).toEqual({ info: 80, error: 40 });
  expect([...first.records, ...second.records].map(({ line }) => JSON.parse(line))).toEqual(
    records.filter(({ n }) => n % 2 && n < 240).sort((a, b) => b.time - a.time || b.n - a.n),
  );
});

test('what a queue redacts is neither shown nor found, and a search says what it could not cover', async () => {
  const { send, search, call } = await startSearchable(ADMIN + SOURCE + retaining(', redact: [card]'));
  await send({ msg: 'paid', card: 'secret-4242' });
  const [all, byText] = await Promise.all([search({ since: '30d' }), search({ grep: ['secret'] })]);
  expect(all.records.map(({ line }) => JSON.parse(line).card)).toEqual(['[Redacted]']);
  expect(all.warnings).toEqual([expect.stringMatching(/retain/)]);
  expect(byText).toMatchObject({ total: 0, warnings: [] });
  const byField = await search({ where: ['card^=secret'], patterns: ['#', 'pay*'] });
  expect(byField).toMatchObject({ total: 0, warnings: [expect.stringContaining('"pay*"')] });

  const refusals: [object, RegExp][] = [
    [{ where: ['msg~('] }, /msg~\(.*Unterminated group/],
    [{ since: 'soon' }, /soon.*expected a duration/],
    [{ since: '1h', until: '2h' }, /must be before/],
    [{ where: Array(101).fill('a=1') }, /at most 100/],
  ];
  for (const [request, cause] of refusals)
    expect(await call('search', request)).toEqual({
      status: 400,
      body: { error: expect.stringMatching(cause) },
    });
});

test('two searches run at once, and each ends with its connection, its process or the daemon', async () => {
  const { cwd, daemon, send, post } = await startSearchable(STALLING.config, STALLING.files);
  await send({ stall: true });
  const first = await post('search', {});
  const [firstPid] = await until(() => stalledIn(cwd).length === 1 && stalledIn(cwd));
  const second = text(await post('search', {}));
  await until(() => stalledIn(cwd).length === 2);
  const secondPid = stalledIn(cwd).find((pid) => pid !== firstPid) as number;
  const third = (await post('search', {})).on('error', () => {});
  expect(lastIn(String(await once(third, 'data')))).toEqual({ state: 'waiting' });
  await send({ msg: 'is still taken' });

  first.destroy();
  await until(() => stalledIn(cwd).length === 2 && !stalledIn(cwd).includes(firstPid));
  process.kill(secondPid, 'SIGKILL');
  expect(lastIn(await second)).toEqual({ state: 'failed', error: expect.stringContaining('SIGKILL') });
  await daemon.stop();
  await until(() => stalledIn(cwd).length === 0);
});

test('a busy search does not outlive a daemon that is killed', async () => {
  const { cwd, daemon, send, post } = await startSearchable(STALLING.config, STALLING.files);
  await send({ stall: true });
  (await post('search', {})).on('error', () => {});
  await until(() => stalledIn(cwd).length === 1);
  await daemon.stop('SIGKILL');
  await until(() => stalledIn(cwd).length === 0);
});

test('the bars count each match where its time is, however the times and levels spread', () => {
  const time = fc.oneof(...[10, 1e4, 1e8, 1e12].map((most) => fc.nat(most).map((ms) => START - ms)));
  const match = fc.record({ time, level: fc.nat(20).map(String) });
  fc.assert(
    fc.property(fc.array(match, { size: 'medium' }), fc.constantFrom(0, 20_700_000), (matches, offset) => {
      const histogram = new Histogram(offset);
      for (const { time, level } of matches) histogram.add(time, level);
      const bars = histogram.bars();
      const sums = bars.map(({ counts }) => counts.reduce((sum, [, count]) => sum + count, 0));
      expect(bars.length).toBeLessThanOrEqual(150);
      expect(sums.reduce((sum, each) => sum + each, 0)).toBe(matches.length);
      expect(sums).toEqual(
        bars.map(({ since, until }) => matches.filter(({ time }) => time >= since && time < until).length),
      );
    }),
    { seed: 1 },
  );
});
