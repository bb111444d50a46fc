import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Spool } from '../../src/spool/spool.js';
import { type Disk, realDisk } from '../../src/support/disk.js';
import { KiB, MiB } from '../../src/support/units.js';
import { recordingReporter, scratch } from '../support/index.js';
import { range } from '../support/pipeline.js';

const RECORD = Buffer.from(`{"pad":"${'x'.repeat(KiB)}"}\n`);
const limits = (dir: string) => ({ dir, maxSize: 1024 * MiB, minFree: 0 });

/** A spool whose state files' traffic is counted. Nothing here loses power, so syncs are only counted. */
async function openSpool(dir = scratch()) {
  const cost = { opens: 0, writes: 0, syncs: 0, bytes: 0 };
  const synced: string[] = [];
  const disk: Disk = {
    ...realDisk,
    syncDirectory: async () => {},
    async open(path, flags, mode) {
      const file = await realDisk.open(path, flags, mode);
      if (!path.includes('state.')) return { ...file, sync: async () => {} };
      cost.opens++;
      return {
        ...file,
        async sync() {
          cost.syncs++;
          synced.push(path);
        },
        write(bytes, position) {
          cost.writes++;
          cost.bytes += bytes.length;
          return file.write(bytes, position);
        },
      };
    },
  };
  const spool = await Spool.open(limits(dir), disk, recordingReporter().report);
  onTestFinished(() => spool.close());
  const add = (route: string[], checkpoints = {}) =>
    spool.append('input', (frame) => {
      frame.add(RECORD, 0, RECORD.length, frame.label('key', route));
      frame.change({ source: 'files', checkpoints });
    });
  const settle = (destination: string) => {
    const { records, bytes } = spool.ledger.received(destination);
    spool.setCursor(destination, { next: spool.ledger.next, records, bytes, counts: {}, checkpoints: {} });
  };
  return { dir, spool, cost, synced, add, settle };
}

type Opened = Awaited<ReturnType<typeof openSpool>>;

const LARGE_STATES = {
  '10,000 checkpoints': ({ add }: Opened) =>
    add(['q'], Object.fromEntries(range(0, 10_000).map((n) => [`/var/log/${n}.log`, { offset: n }]))),
  '1,000 cursors': async ({ add, settle }: Opened) => {
    const queues = range(0, 1000).map((n) => `queue-${n}`);
    await add(queues);
    queues.forEach(settle);
    await add(queues);
  },
  '1,000 segments': async ({ add, spool }: Opened) => {
    // A segment ends at an eighth of maxSize.
    spool.space.limits = { maxSize: 8 * KiB, minFree: 0 };
    for (const _ of range(0, 1000)) await add(['down']);
    spool.space.limits = { maxSize: 1024 * MiB, minFree: 0 };
    expect(spool.ledger.segments.length).toBe(1000);
  },
};

test.each(Object.entries(LARGE_STATES))(
  'beside %s, a save is one small write and one sync',
  async (_, fill) => {
    // With its timer held, the spool saves only when it is asked to.
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const opened = await openSpool();
    const { spool, cost, add, settle } = opened;
    await fill(opened);
    await spool.save();
    await spool.save();
    Object.assign(cost, { opens: 0, writes: 0, syncs: 0, bytes: 0 });
    for (const n of range(0, 50)) {
      await add(['q'], { '/var/log/0.log': { offset: n } });
      settle('q');
      await spool.save();
    }
    expect(cost).toMatchObject({ opens: 0, writes: 50, syncs: 50 });
    expect(cost.bytes / cost.writes).toBeLessThan(1200);
  },
);

test('after any changes, the base and deltas give the ledger back', async () => {
  const name = fc.constantFrom('a', 'b', 'c');
  const text = fc.option(fc.nat(3000).map((length) => 'é'.repeat(length)));
  const step = fc.tuple(fc.constantFrom('add', 'settle', 'error', 'sample', 'save'), name, text);
  const facts = ({ ledger }: Spool) =>
    ['a', 'b', 'c'].map((each) => [
      ledger.cursor(each),
      ledger.received(each),
      ledger.turnedAway(each),
      ledger.lastErrors.get(each),
      ledger.checkpoints.get('files')?.get(each),
      ledger.segments.flatMap(({ owed }) => owed.get(each) ?? []),
    ]);
  await fc.assert(
    fc.asyncProperty(fc.array(step, { minLength: 60, maxLength: 120 }), async (steps) => {
      const { dir, spool, add, settle } = await openSpool();
      for (const [kind, destination, value] of steps) {
        if (kind === 'add') await add([destination], { [destination]: value });
        else if (kind === 'settle') settle(destination);
        else if (kind === 'error') spool.setLastError(destination, value ?? undefined);
        else if (kind === 'sample')
          await spool.append('input', (frame) => frame.change({ destination, turnedAway: { sample: 1 } }));
        else await spool.save();
      }
      await spool.close();
      expect(facts(await Spool.inspect(limits(dir), realDisk, recordingReporter().report))).toEqual(
        facts(spool),
      );
    }),
    { seed: 1, numRuns: 20 },
  );
});

test.each(['state.a', 'state.b'])('a damaged delta in %s costs nothing, and is reported', async (name) => {
  const { dir, spool, add, settle } = await openSpool();
  for (const n of range(0, 8)) {
    await add(['q'], { [`file-${n}`]: n });
    settle('q');
    await spool.save();
  }
  await spool.close();
  const copy = scratch();
  cpSync(dir, copy, { recursive: true });
  const bytes = readFileSync(join(copy, name));
  bytes.write('X', bytes.indexOf('file-3'));
  writeFileSync(join(copy, name), bytes);
  const { messages, report } = recordingReporter();
  const reopened = await Spool.open(limits(copy), realDisk, report);
  await reopened.close();
  expect(reopened.ledger.checkpoints.get('files')?.size).toBe(8);
  expect(reopened.ledger.cursor('q').records).toBe(8);
  expect(messages.join()).toContain(`${name} was not written to its end, or is damaged`);
});

test('a start syncs the newer state file, which a kill may have left unsynced, before it overwrites the older', async () => {
  const { dir, spool, add, synced } = await openSpool();
  await add(['q']);
  await spool.close();
  const [older, newer] = synced.slice(-2);
  expect((await openSpool(dir)).synced).toEqual([newer, older, newer]);
});
