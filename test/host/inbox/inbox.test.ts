import { appendFileSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../../src/config/load.js';
import { Wakeup } from '../../../src/host/inbox/wakeup.js';
import { InboxWriter } from '../../../src/host/inbox/writer.js';
import { Owner } from '../../../src/host/owner/owner.js';
import { prepareFolder } from '../../../src/spool/folder.js';
import { fileName, keyedLine, newWriterName, splitKeys } from '../../../src/spool/inbox/files.js';
import { KiB } from '../../../src/support/units.js';
import { within } from '../../../src/support/wait.js';
import { appFolder, TO_FILE, upTo } from '../../support/apps.js';
import { BIN, recordingReporter, startProcess, until } from '../../support/index.js';

function setUp(yaml = TO_FILE) {
  const app = appFolder({ 'topiclog.yaml': yaml });
  const config = loadConfig(join(app.cwd, 'topiclog.yaml'));
  prepareFolder(config.spool);
  const own = async () => {
    const owner = await Owner.take(config, { role: 'daemon', report: recordingReporter().report });
    onTestFinished(() => owner.close());
    return owner;
  };
  return { ...app, own, writer: new InboxWriter(config), folder: join(config.spool.dir, 'inbox') };
}

test('a live file is read once across owners, and removed only when it is sealed', async () => {
  const { own, writer, records, inboxes, folder } = setUp();
  for (const n of upTo(3)) {
    const owner = await own();
    writer.write(`{"n":${n}}\n`);
    await until(() => records().length > n);
    await owner.close();
  }
  expect(statSync(join(folder, inboxes()[0])).mode & 0o777).toBe(0o600);
  await own();
  writer.seal();
  await until(() => inboxes().length === 0);
  expect(records().map(({ n }) => n)).toEqual([0, 1, 2]);
});

test.each(['sync', 'seal'] as const)(
  'a writer that calls %s does not wait for the next round',
  async (call) => {
    const { writer, cwd } = setUp();
    const wakeup = new Wakeup(join(cwd, 'spool'));
    onTestFinished(() => wakeup.interrupt());
    const round = wakeup.nextRound(performance.now() + 3_600_000);
    writer.write('{}\n');
    expect(await within(20, round)).toBe(false);
    await writer[call]();
    expect(await within(10_000, round)).toBe(true);
  },
);

test("a writer's order is kept across its files", async () => {
  const { writer, cli, records, inboxes } = setUp(
    TO_FILE.replace('dir: spool', 'dir: spool, inboxMaxSize: 64KiB'),
  );
  for (const n of upTo(2000)) expect(writer.write(`{"n":${n}}\n`)).toBeUndefined();
  writer.seal();
  expect(inboxes().length).toBeGreaterThan(10);
  expect((await cli('run', '--once')).code).toBe(0);
  expect(records().map(({ n }) => n)).toEqual(upTo(2000));
});

test('a sync fails for lines that were deleted with their file and could go nowhere else', async () => {
  const { writer, folder, inboxes } = setUp(TO_FILE.replace('dir: spool', 'dir: spool, inboxMaxSize: 64KiB'));
  writer.write('{"n":0}\n');
  rmSync(join(folder, inboxes()[0]));
  writeFileSync(join(folder, fileName(newWriterName(), 0)), Buffer.alloc(64 * KiB));
  writer.seal();
  await expect(writer.sync()).rejects.toThrow('the inbox was deleted');
  await expect(writer.sync()).resolves.toBeUndefined();
});

test('half a line waits while its writer lives, and becomes a dead letter once it is gone', async () => {
  const { writer, cli, records, folder } = setUp();
  writer.write('{"n":0}\n');
  appendFileSync(join(folder, readdirSync(folder)[0]), '{"n":1,"ms');
  await cli('run', '--once');
  expect((await cli('dead', 'list', '--json')).stdout).toBe('');
  writer.seal();
  await cli('run', '--once');
  expect(records()).toMatchObject([{ n: 0 }]);
  expect((await cli('dead', 'list')).stdout).toContain('breaks off');
  expect(readdirSync(folder)).toEqual([]);
});

test('files that power loss left empty or without a header hold nothing up', async () => {
  const { cli, records, folder } = setUp();
  writeFileSync(join(folder, fileName('lost', 0)), '');
  writeFileSync(join(folder, fileName('lost', 1)), '{"n":1}\n');
  await cli('run', '--once');
  expect(records()).toMatchObject([{ n: 1 }]);
  expect(readdirSync(folder)).toEqual([]);
});

test('keyed lines come apart into the keys and records that made them', () => {
  const entry = fc.tuple(
    fc.string({ unit: 'binary', maxLength: 60 }),
    fc.dictionary(fc.string(), fc.jsonValue()),
  );
  fc.assert(
    fc.property(fc.array(entry, { minLength: 1 }), (entries) => {
      const jsons = entries.map(([, record]) => JSON.stringify(record).replace('{', '{\t'));
      const { keys, bytes } = splitKeys(
        Buffer.from(entries.map(([key], at) => keyedLine(key, jsons[at])).join('')),
      );
      expect(keys).toEqual(entries.map(([key]) => key));
      expect(String(bytes)).toBe(`${jsons.join('\n')}\n`);
    }),
    { seed: 1 },
  );
});

test('500 inbox files are read within a limit of 64 descriptors', async () => {
  const { cwd, records, folder } = setUp();
  for (const n of upTo(500)) writeFileSync(join(folder, fileName(String(10_000 + n), 0)), `{"n":${n}}\n`);
  const limited = ['-c', 'ulimit -n 64; exec "$0" "$1" run --once', process.execPath, BIN];
  expect(await startProcess('sh', limited, { cwd }).exited).toMatchObject({ code: 0 });
  expect(records().map(({ n }) => n)).toEqual(upTo(500));
});
