// The spool on a real file system of 24 MiB. Mounting one needs root.
import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, readdirSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { prepareFolder } from '../../src/spool/folder.js';
import { fileName, headerLine } from '../../src/spool/inbox/files.js';
import { MiB } from '../../src/support/units.js';
import { appFolder, TO_FILE, upTo, withDestination } from '../support/apps.js';
import { ndjson, startDaemon, textOf, until } from '../support/index.js';

function onSmallDisk(yaml = TO_FILE) {
  const app = appFolder({ 'topiclog.yaml': yaml.replace('dir: spool', 'dir: small/spool') });
  const disk = join(app.cwd, 'small');
  mkdirSync(disk);
  execFileSync('mount', ['-t', 'tmpfs', '-o', 'size=24m', 'tmpfs', disk]);
  onTestFinished(() => void execFileSync('umount', ['--lazy', disk]));
  const fill = (): void => {
    expect(() => appendFileSync(join(disk, 'other'), Buffer.alloc(24 * MiB))).toThrow('ENOSPC');
    expect(statfsSync(disk).bavail).toBe(0);
  };
  const drain = async (): Promise<void> => {
    expect(await app.cli('run', '--once')).toMatchObject({ code: 0 });
    expect(readdirSync(join(disk, 'spool/inbox'))).toEqual([]);
  };
  return { ...app, dir: join(disk, 'spool'), fill, drain };
}

const logging = (count: number, name = 'a') => `${withDestination({ deliver: false })}
  for (let n = 0; n < ${count}; n++) log.info({ n, app: '${name}' }, 'x'.repeat(200));`;

test.each([1, 6])('%i apps log more than the disk holds before any owner has run', async (apps) => {
  const { run, drain, records } = onSmallDisk();
  const count = 120_000 / apps;
  const ends = await Promise.all(upTo(apps).map((app) => run(logging(count, `app-${app}`))));
  await drain();
  const delivered = records();
  expect(delivered.length).toBeGreaterThan(60_000);
  for (const [index, { stderr }] of ends.entries()) {
    const own = delivered.filter(({ app }) => app === `app-${index}`).map(({ n }) => n);
    const overflow = Array.from(stderr.matchAll(/^\{.*"n":(\d+)/gm), ([, n]) => Number(n));
    expect([...own, ...overflow].sort((a, b) => a - b)).toEqual(upTo(count));
  }
});

test.each([5, 30_000])('something else fills the disk behind %i records', async (count) => {
  const { run, fill, drain, records } = onSmallDisk();
  await run(logging(count));
  fill();
  await drain();
  expect(records().map(({ n }) => n)).toEqual(upTo(count));
});

test('something else fills the disk under a daemon that has yet to read an inbox', async () => {
  const { cwd, run, fill, records } = onSmallDisk();
  const daemon = await startDaemon({ cwd });
  await run(logging(1));
  await until(() => records().length === 1);
  daemon.child.kill('SIGSTOP');
  await run(logging(30_000));
  fill();
  daemon.child.kill('SIGCONT');
  await until(() => records().length === 30_001);
});

test('an output on the same disk takes the room that the inboxes give up', async () => {
  const { run, drain, records } = onSmallDisk(TO_FILE.replace('out.log, includeKey: true', 'small/out.log'));
  const { stderr } = await run(logging(100_000));
  await drain();
  const stored = 100_000 - (stderr.match(/^\{/gm)?.length ?? 0);
  expect(records('small/out.log').length).toBe(stored);
});

test('inboxes that took the last byte, with no reserve and no state, drain once and in order', async () => {
  const { dir, drain, records, status } = onSmallDisk();
  prepareFolder({ dir });
  const header = headerLine({ keyed: false, levels: {}, overflowed: 0 });
  const perFile = 30_000;
  expect(() => {
    for (let index = 0; ; index++) {
      const lines = upTo(perFile).map((n) => ({ n: index * perFile + n, msg: 'x'.repeat(250) }));
      writeFileSync(join(dir, 'inbox', fileName('app', index)), header + ndjson(lines));
    }
  }).toThrow('ENOSPC');
  const texts = readdirSync(join(dir, 'inbox')).map((name) => textOf(dir, 'inbox', name));
  const stored = texts.join('').match(/x"}\n/g)?.length ?? 0;
  await drain();
  expect(records().map(({ n }) => n)).toEqual(upTo(stored));
  expect((await status()).inbox.bytes).toBe(0);
  expect(textOf(dir, '.gitignore')).toBe('*\n');
});
