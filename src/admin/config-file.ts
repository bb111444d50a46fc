// Writes a change of bindings to the config file, only if the result loads, means just that change, and passes
// its tests. At every moment the file is wholly the old one or wholly the new.
import { randomUUID } from 'node:crypto';
import { access, constants, open, readFile, realpath, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { parseConfig } from '../config/load.js';
import { quote, unknownName } from '../config/problems.js';
import { failedTests } from '../config/route-tests.js';
import type { Config } from '../config/schema.js';
import { bindingFaults } from '../config/warnings.js';
import { RequestError } from '../pipeline/backlogs.js';
import { realDisk } from '../support/disk.js';
import { decode } from '../support/encoding.js';
import type { Reporter } from '../support/reporter.js';
import { errorCode } from '../support/text.js';
import { editBindings } from './binding-edit.js';
import type { Calls } from './protocol.js';

const WRITE_FAULTS: Record<string, string> = {
  EROFS: 'is on a read-only file system',
  EACCES: 'or its folder is read-only for the user that runs topiclog',
  EPERM: 'belongs to another user',
  EBUSY: 'is mounted on its own, and so cannot be replaced',
};

const cannotWrite = (file: string, cause: string): RequestError =>
  new RequestError(`${file} ${cause}; change the bindings where the file comes from`);

/** A file that was saved as UTF-16 is edited as UTF-8, and saved as it was. */
function asUtf8(content: Buffer): { utf8: Buffer; restore(edited: Buffer): Buffer } {
  const encoding = getBOMEncoding(content);
  if (!encoding?.startsWith('utf-16')) return { utf8: content, restore: (edited) => edited };
  return {
    utf8: Buffer.from(decode(content, encoding)),
    restore(edited) {
      const bytes = Buffer.from(edited.toString(), 'utf16le');
      return encoding === 'utf-16be' ? bytes.swap16() : bytes;
    },
  };
}

/** The loader's own message is left out, as it may quote the file. */
function load(content: Buffer, file: string, complaint: string): Config {
  try {
    return parseConfig(content.toString(), file);
  } catch {
    throw new RequestError(complaint);
  }
}

const unloadable = (file: string): string => `${file} does not load as it is now; "topiclog check" says why`;

/** Refuses a binding that `check` would warn of. It goes by the file, whose `tests` the running config may lack. */
export async function checkBinding(file: string, pattern: string): Promise<void> {
  const config = load(asUtf8(await readFile(file)).utf8, file, unloadable(file));
  const fault = bindingFaults(config)(pattern);
  if (fault) throw new RequestError(fault);
}

export async function saveBinding(
  file: string,
  { queue, pattern, bound }: Calls['bind']['given'],
  report: Reporter,
): Promise<void> {
  const original = await readFile(file);
  const { utf8, restore } = asUtf8(original);
  const before = load(utf8, file, unloadable(file));
  const names = Object.keys(before.queues);
  if (!names.includes(queue)) throw new RequestError(unknownName('queue', queue, names));
  const { bindings } = before.queues[queue];
  if (bindings.includes(pattern) === bound) {
    throw new RequestError(`${queue} ${bound ? 'already has the' : 'has no'} binding ${quote(pattern)}`);
  }
  if (bound && !/^[^\s\p{Cc}](\P{Cc}*[^\s\p{Cc}])?$/u.test(pattern)) {
    throw new RequestError('a binding is words joined by dots, with no blank at either end');
  }

  // Unescaped, a pattern could read the daemon's environment.
  const edits = bound
    ? [{ add: pattern.replaceAll('${', () => '$${') }]
    : bindings.flatMap((each, removeAt) => (each === pattern ? { removeAt } : [])).reverse();
  const edited = edits.reduce<Buffer>((content, edit) => editBindings(content, queue, edit), utf8);
  const byHand = `the bindings of ${queue} are written in a way that cannot be changed here; edit ${file} by hand`;
  const after = load(edited, file, byHand);

  const wanted = bound ? [...bindings, pattern] : bindings.filter((each) => each !== pattern);
  if (!isDeepStrictEqual(after.queues[queue], { ...before.queues[queue], bindings: wanted })) {
    throw new RequestError(byHand);
  }
  const others = names.filter(
    (name) => name !== queue && !isDeepStrictEqual(before.queues[name], after.queues[name]),
  );
  if (others.length > 0 || !isDeepStrictEqual(before.sources, after.sources)) {
    const sharers = others.join(', ') || 'a source';
    throw new RequestError(`an anchor shares these bindings with ${sharers}; edit ${file} by hand`);
  }
  for await (const { name, cause } of failedTests(after, report)) {
    throw new RequestError(`the config's test ${name} would fail: ${cause}`);
  }
  await replace(file, original, restore(edited)).catch((error) => {
    const cause = WRITE_FAULTS[errorCode(error) ?? ''];
    throw cause ? cannotWrite(file, cause) : error;
  });
}

async function replace(file: string, original: Buffer, content: Buffer): Promise<void> {
  const target = await realpath(file);
  const { mode, uid, gid } = await stat(target);
  // A rename would get past the file's own permissions, and root gets past any.
  if ((mode & 0o222) === 0) throw cannotWrite(file, 'is read-only');
  await access(target, constants.W_OK);
  const draft = join(dirname(target), `.topiclog-${randomUUID()}`);
  const handle = await open(draft, 'wx', 0o600);
  try {
    await handle.writeFile(content);
    await handle.chown(uid, gid);
    await handle.chmod(mode);
    await handle.sync();
    await handle.close();
    if (!original.equals(await readFile(target)))
      throw new RequestError(`${file} has just changed; try again`);
    await rename(draft, target);
    await realDisk.syncDirectory(dirname(target));
  } finally {
    await handle.close();
    await rm(draft, { force: true });
  }
}
