// The real journalctl, on journals that systemd-journal-remote writes in a scratch folder.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exported, type Fields } from '../sources/journald/export.js';
import { BIN, linesOf, runCli, scratch, startDaemon, startProcess, textOf, until } from '../support/index.js';

const REMOTE = '/lib/systemd/systemd-journal-remote';
const START_US = Date.parse('2026-03-04T05:06:07Z') * 1000;
const upTo = (to: number, from = 0) => Array.from({ length: to - from }, (_, index) => from + index);

function setUp(source: object = {}, rest: object = {}) {
  const cwd = scratch();
  const journal = join(cwd, 'journal');
  mkdirSync(journal);
  const configure = (sources: object) =>
    writeFileSync(
      join(cwd, 'topiclog.yaml'),
      JSON.stringify({
        spool: { dir: 'spool' },
        sources,
        queues: { all: { bindings: ['#'], sinks: { file: { type: 'disk', path: 'out/all.log' } } } },
        ...rest,
      }),
    );
  const options = { type: 'journald', directory: 'journal', ...source };
  configure({ journal: options });
  const clock = { boot: 1, ticks: 0, step: 1 };
  const stamped = (fields: Fields) => {
    clock.ticks += clock.step;
    return exported({
      __REALTIME_TIMESTAMP: String(START_US + clock.ticks),
      __MONOTONIC_TIMESTAMP: String(1e9 + clock.ticks),
      _BOOT_ID: String(clock.boot).repeat(32),
      ...fields,
    });
  };
  const write = (entries: Fields[], file = 'a') =>
    void execFileSync(REMOTE, [`--output=${journal}/${file}.journal`, '-'], {
      input: Buffer.concat(entries.map(stamped)),
      stdio: 'pipe',
    });
  const records = () => linesOf(cwd, 'out/all.log').map((line) => JSON.parse(line));
  return {
    ...{ cwd, journal, options, clock, configure, write, records },
    count: (from: number, to: number, file?: string, fields?: Fields) =>
      write(
        upTo(to, from).map((n) => ({ MESSAGE: `{"n":${n}}`, ...fields })),
        file,
      ),
    numbers: () => records().map(({ n }) => n),
    reaches: (n: number) => until(() => textOf(cwd, 'out/all.log').includes(`{"n":${n},`)),
    once: () => runCli(['run', '--once'], { cwd }),
    gaps: async () => JSON.parse((await runCli(['status', '--json'], { cwd })).stdout).sources.journal.gaps,
  };
}

const problemsIn = async (cwd: string) =>
  JSON.parse((await runCli(['status', '--json'], { cwd })).stdout).problems;

const followerOf = (parent?: number) =>
  until(() => {
    const children = textOf(`/proc/${parent}/task/${parent}/children`).split(' ').filter(Boolean);
    return Number(children.find((pid) => textOf(`/proc/${pid}/cmdline`).includes('--follow'))) || false;
  }) as Promise<number>;

test('an entry becomes a record, with its binary, repeated and long fields', async () => {
  const { write, once, records } = setUp({ maxRecord: '1MiB' }, { redact: ['password', 'TOKEN'] });
  const long = 'é'.repeat(100_000);
  const shop = { PRIORITY: '6', _TRANSPORT: 'stdout', _SYSTEMD_UNIT: 'shop.service' };
  write([
    { ...shop, MESSAGE: '{"level":50,"time":1772600000000,"password":"hunter2"}', TOKEN: 'hunter2' },
    { MESSAGE: 'two\nlines', PRIORITY: '4', _SOURCE_REALTIME_TIMESTAMP: `${START_US - 1e6}`, _COMM: 'café' },
    { MESSAGE: 'core dumped', COREDUMP: Buffer.alloc(2e6, 1) },
    { MESSAGE: long, TAG: ['a', 'b'], BLOB: Buffer.from([255, 0, 10]), BELL: '\x07', LONG: long },
    { MESSAGE: Buffer.from([0x61, 0xff]) },
    { NOTE: 'no message' },
  ]);
  const { code, stderr } = await once();
  expect(stderr).toContain('an entry is over maxRecord (1 MiB)');
  expect(code).toBe(1);
  const _BOOT_ID = '1'.repeat(32);
  const at = (tick: number) => ({ _BOOT_ID, time: `2026-03-04T05:06:07.00000${tick}Z` });
  expect(records()).toEqual([
    {
      ...shop,
      _BOOT_ID,
      level: 50,
      time: 1772600000000,
      system: 'shop',
      password: '[Redacted]',
      TOKEN: '[Redacted]',
    },
    {
      ...{ _BOOT_ID, level: 'warn', time: '2026-03-04T05:06:06.000Z', msg: 'two\nlines' },
      ...{ system: 'café', PRIORITY: '4', _COMM: 'café' },
    },
    { ...at(4), msg: long, TAG: ['a', 'b'], BLOB: '/wAK', BELL: '\x07', LONG: long },
    { ...at(5), msg: 'a\ufffd', rawBase64: 'Yf8=' },
    { ...at(6), NOTE: 'no message' },
  ]);
});

test('the raw copy of a syslog line does not carry a secret past redact', async () => {
  const { cwd, write, once, numbers } = setUp({}, { redact: ['password'] });
  const MESSAGE = '{"n":1,"password":"hunter2"}';
  write([{ MESSAGE, SYSLOG_RAW: `<14>shop: ${MESSAGE}\n` }]);
  await once();
  expect(numbers()).toEqual([1]);
  expect(textOf(cwd, 'out/all.log')).not.toContain('hunter2');
});

const piece = (id: string, MESSAGE: string | Buffer, isLast = false) => ({
  ...{ MESSAGE, CONTAINER_ID: 'c', CONTAINER_PARTIAL_ID: id },
  CONTAINER_PARTIAL_LAST: String(isLast),
});

test("Docker's pieces are joined, also inside a secret or a character, and among other entries", async () => {
  const { write, once, records } = setUp({}, { redact: ['password'] });
  const pad = 'é'.repeat(100_000);
  const line = Buffer.from(`{"n":1,"pad":"${pad}","password":"hunter2"}`);
  write([
    piece('a', line.subarray(0, 100_001)),
    piece('b', '{"n"'),
    { MESSAGE: '{"n":3}' },
    piece('a', line.subarray(100_001, -5)),
    piece('a', line.subarray(-5), true),
    piece('b', ':2}', true),
    piece('c', 'unfinished'),
  ]);
  await once();
  expect(records()).toMatchObject([
    { n: 1, pad, password: '[Redacted]' },
    { n: 2 },
    { n: 3 },
    { msg: 'unfinished' },
  ]);
  expect(records()[0]).not.toHaveProperty('CONTAINER_PARTIAL_LAST');
});

test('a line that Docker does not finish holds nothing up, and no piece is read twice', async () => {
  const { cwd, write, once, records, reaches } = setUp();
  write([piece('a', 'one'), { MESSAGE: '{"n":1}' }, piece('b', 'two')]);
  const daemon = await startDaemon({ cwd });
  await reaches(1);
  expect(await daemon.stop()).toMatchObject({ code: 0 });
  write([piece('b', 'three', true)]);
  await once();
  expect(records().map(({ msg, n }) => msg ?? n)).toEqual(['one', 1, 'two', 'three']);
});

test('each entry arrives once and in order, through kills and boots, and no journalctl is left', async () => {
  const { cwd, clock, count, numbers, reaches, gaps } = setUp();
  const EACH = 3000;
  for (let round = 0; round < 8; round++) {
    clock.boot++;
    count(round * EACH, (round + 1) * EACH);
    const daemon = await startDaemon({ cwd });
    if (round % 2 === 1) await reaches(round * EACH);
    await daemon.stop('SIGKILL');
  }
  const daemon = await startDaemon({ cwd });
  const follower = await followerOf(daemon.child.pid);
  clock.boot = 1;
  count(8 * EACH, 9 * EACH);
  await reaches(9 * EACH - 1);
  await daemon.stop('SIGKILL');
  await until(() => textOf(`/proc/${follower}/cmdline`) === '');
  expect(numbers()).toEqual(upTo(9 * EACH));
  expect(await gaps()).toBe(0);
});

test('it follows a folder that starts empty, and a journalctl that dies is started again', async () => {
  const { cwd, count, numbers, reaches } = setUp({ startAt: 'end' });
  const daemon = await startDaemon({ cwd });
  const follower = await followerOf(daemon.child.pid);
  count(0, 20);
  await reaches(19);
  process.kill(follower, 'SIGKILL');
  count(20, 40);
  await reaches(39);
  const { code, stderr } = await daemon.stop();
  expect(stderr).toContain('source journal: journalctl was ended by SIGKILL; starting it again');
  expect([code, numbers()]).toEqual([0, upTo(40)]);
});

test('it is a problem while journalctl cannot read the journal', async () => {
  const { cwd, journal } = setUp();
  const follower = await followerOf((await startDaemon({ cwd })).child.pid);
  rmSync(journal, { recursive: true });
  process.kill(follower, 'SIGKILL');
  await until(async () =>
    expect(await problemsIn(cwd)).toMatchObject([{ kind: 'sourceFailing', subject: 'journal' }]),
  );
  mkdirSync(journal);
  await until(async () => expect(await problemsIn(cwd)).toEqual([]));
});

test('units, startAt and a rename', async () => {
  const { count, once, numbers, configure, options } = setUp({ units: ['web', 'job@*'], startAt: 'end' });
  count(0, 1, 'a', { _SYSTEMD_UNIT: 'web.service' });
  await once();
  count(1, 2, 'a', { _SYSTEMD_UNIT: 'web.service' });
  count(2, 3, 'a', { _SYSTEMD_UNIT: 'webmail.service' });
  count(3, 4, 'a', { _SYSTEMD_UNIT: 'init.scope', _PID: '1', UNIT: 'web.service' });
  await once();
  count(4, 5, 'a', { _SYSTEMD_UNIT: 'job@new.service' });
  configure({ renamed: options });
  expect(await once()).toMatchObject({ code: 0 });
  expect(numbers()).toEqual([1, 3, 4]);
});

test('a rename after a change of units reads nothing again, though the journal was quiet', async () => {
  const { count, once, numbers, configure, options } = setUp({ units: ['web'] });
  count(0, 2, 'a', { _SYSTEMD_UNIT: 'web.service' });
  await once();
  for (const name of ['journal', 'renamed']) {
    configure({ [name]: { ...options, units: ['web', 'db'] } });
    await once();
  }
  expect(numbers()).toEqual([0, 1]);
});

test('a source goes on from the latest of its former names', async () => {
  const { count, once, numbers, configure, options } = setUp();
  for (const [n, name] of ['a', 'b', 'a', 'c'].entries()) {
    count(n, n + 1);
    configure({ [name]: options });
    await once();
  }
  expect(numbers()).toEqual(upTo(4));
});

test('a vacuumed cursor is one gap, and the first entry that is left is read', async () => {
  const { cwd, journal, count, once, numbers, gaps } = setUp();
  count(0, 5);
  await once();
  count(5, 10);
  count(10, 15, 'b');
  rmSync(join(journal, 'a.journal'));
  expect((await once()).stderr).toContain('journal no longer has the entry of 2026-03-04T05:06:07.000Z');
  await once();
  expect([numbers(), await gaps()]).toEqual([[...upTo(5), ...upTo(15, 10)], 1]);
  expect(await problemsIn(cwd)).toMatchObject([{ kind: 'sourceGap', subject: 'journal' }]);
});

test('a vacuum is a gap while following too, but not if it took only what was read', async () => {
  const { cwd, journal, write, count, once, numbers, reaches, gaps } = setUp();
  // So many names fill the file's table of fields, and the next entry rotates it.
  const fillFile = (n: number) =>
    write([{ MESSAGE: `{"n":${n}}`, ...Object.fromEntries(upTo(300).map((each) => [`F${each}`, 'x'])) }]);
  const vacuum = () => {
    const archives = readdirSync(journal).filter((name) => name.includes('@'));
    for (const name of archives) rmSync(join(journal, name));
    return archives.length;
  };
  fillFile(0);
  await once();
  count(1, 2);
  expect(vacuum()).toBe(1);
  const daemon = await startDaemon({ cwd });
  const follower = await followerOf(daemon.child.pid);
  fillFile(2);
  await reaches(2);
  expect(await gaps()).toBe(0);

  process.kill(follower, 'SIGSTOP');
  try {
    fillFile(3);
    count(4, 5);
    expect(vacuum()).toBe(2);
  } finally {
    process.kill(follower, 'SIGCONT');
  }
  await reaches(4);
  expect([numbers(), await gaps()]).toEqual([[0, 1, 2, 4], 1]);
});

test.each([
  ['its end', (journal: string) => renameSync(`${journal}/copy`, `${journal}/a.journal`), 0],
  ['everything, with the clock set back', (journal: string) => rmSync(`${journal}/a.journal`), -1000],
])('a journal that has lost %s is a gap, and the next boot is read', async (_, lose, ticks) => {
  const { journal, clock, count, once, numbers, gaps } = setUp();
  count(0, 5);
  copyFileSync(`${journal}/a.journal`, `${journal}/copy`);
  count(5, 10);
  await once();
  lose(journal);
  Object.assign(clock, { boot: 2, ticks: clock.ticks + ticks });
  count(10, 20);
  await once();
  await once();
  expect([numbers(), await gaps()]).toEqual([upTo(20), 1]);
});

test('entries that move to another file, as from /run to /var, are not read again', async () => {
  const { journal, clock, count, once, numbers, gaps } = setUp();
  clock.step = 0;
  count(0, 5);
  await once();
  rmSync(join(journal, 'a.journal'));
  count(0, 8, 'b');
  await once();
  expect([numbers(), await gaps()]).toEqual([upTo(8), 0]);
});

test('entries wait in the journal while the spool is full', async () => {
  const { cwd, count, numbers, reaches } = setUp({}, { spool: { dir: 'spool', maxSize: '2MiB' } });
  count(0, 10_000, 'a', { PADDING: 'x'.repeat(1000) });
  writeFileSync(join(cwd, 'out'), 'in the way of the folder');
  const status = async () => JSON.parse((await runCli(['status', '--json'], { cwd })).stdout);
  const daemon = await startDaemon({ cwd });
  await until(async () => (await status()).spool.full === true);
  expect((await status()).sources.journal.received).toBeLessThan(5000);
  expect(await daemon.stop()).toMatchObject({ signal: null });
  rmSync(join(cwd, 'out'));
  await startDaemon({ cwd });
  await reaches(9999);
  expect(numbers()).toEqual(upTo(10_000));
});

test("what topiclog's own service prints is left out", async () => {
  const { cwd, count, numbers } = setUp();
  const [, _SYSTEMD_CGROUP] = /^\d+:(?:name=systemd)?:(.*)$/m.exec(textOf('/proc/self/cgroup')) ?? [];
  const own = { _TRANSPORT: 'stdout', _SYSTEMD_CGROUP, _HOSTNAME: hostname() };
  count(0, 1, 'a', own);
  count(1, 2, 'a', { ...own, _SYSTEMD_CGROUP: '/system.slice/other.service' });
  const script = ': > stream; JOURNAL_STREAM=$(stat -c %d:%i stream) exec "$0" "$1" run --once > stream';
  await startProcess('sh', ['-c', script, process.execPath, BIN], { cwd }).exited;
  expect(numbers()).toEqual([1]);
});

test('a journal that is missing, or that may not be read in full, is refused', async () => {
  const { cwd, journal, count, once } = setUp();
  count(0, 1);
  count(1, 2, 'b');
  for (const path of [cwd, journal, join(journal, 'b.journal')]) chmodSync(path, 0o755);
  chmodSync(join(journal, 'a.journal'), 0);
  // Root may read anything, so there journalctl runs as nobody.
  const real = execFileSync('sh', ['-c', 'command -v journalctl'], { encoding: 'utf8' }).trim();
  const asNobody = process.getuid?.() === 0 ? 'setpriv --reuid=65534 --regid=65534 --clear-groups' : '';
  writeFileSync(join(cwd, 'journalctl'), `#!/bin/sh\nexec ${asNobody} ${real} "$@"\n`, { mode: 0o755 });
  for (const name of readdirSync(journal).sort()) {
    chmodSync(join(journal, name), 0);
    const denied = await runCli(['run', '--once'], { cwd, env: { PATH: `${cwd}:${process.env.PATH}` } });
    expect(denied).toMatchObject({ code: 1, stderr: expect.stringContaining('group systemd-journal') });
  }
  rmSync(journal, { recursive: true });
  expect(await once()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No such file or directory'),
  });
});
