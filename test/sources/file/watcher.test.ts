import { appendFileSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { FolderWatcher } from '../../../src/sources/file/watcher.js';
import { scratch, until } from '../../support/index.js';

function watching(name: string) {
  const folder = join(scratch({ [`${name}/old.log`]: '' }), name);
  const heard = { written: new Set<string>(), renames: 0 };
  const watcher = new FolderWatcher({
    written: (path) => heard.written.add(path),
    renamed: () => heard.renames++,
    failed() {},
  });
  onTestFinished(() => watcher.watchOnly(new Set()));
  const write = async (file: string) => {
    watcher.watchOnly(new Set([folder]));
    appendFileSync(join(folder, file), 'line\n');
  };
  const seesWritesTo = (file: string) =>
    until(() => write(file).then(() => heard.written.has(join(folder, file))));
  return { folder, heard, write, seesWritesTo };
}

test('a folder that is removed and made again is watched again', async () => {
  const { folder, seesWritesTo } = watching('logs');
  await seesWritesTo('old.log');
  rmSync(folder, { recursive: true });
  mkdirSync(folder);
  await seesWritesTo('new.log');
});

test('a folder that is named like a backup is watched', async () => {
  await watching('logs~').seesWritesTo('old.log');
});

test('a new file asks for a scan', async () => {
  const { heard, write } = watching('logs');
  let files = 0;
  // The first is the one that follows the start of any watch.
  await until(() => write(`${files++}.log`).then(() => heard.renames > 1));
  expect(heard.renames).toBeGreaterThan(1);
});
