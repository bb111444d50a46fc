// `--once`: reads what the files hold now, one after another, and ends.
import { formatCount } from '../../support/units.js';
import type { Source, SourceContext } from '../source.js';
import { GzipContent } from './content.js';
import type { KnownFile } from './known-files.js';
import { Logs } from './logs.js';
import type { FileSourceOptions } from './options.js';
import { isGzip } from './rotation/names.js';

/** How often files may be rotated under one run before it gives up on them. */
const MAX_RESCANS = 100;

export async function readOnce(options: FileSourceOptions, context: SourceContext): Promise<Source> {
  const logs = new Logs(options, context);
  const { missing, unmatched } = await logs.scan();
  for (const path of missing) logs.fail(path, 'there is no such file');
  for (const glob of unmatched) context.report.say(`no file matches ${glob}`);
  let isStopping = false;
  const tookAll = (): boolean => !logs.hasFailed && !logs.reader.hasRefused;

  /** In bytes on disk. */
  function unread(file: KnownFile): number {
    if (!file.hasUnread) return 0;
    if (!isGzip(file.saved.path)) return file.saved.size - file.position;
    const content = logs.files.contentOf(file);
    return file.saved.size - (content instanceof GzipContent ? content.packedPosition : 0);
  }
  const allUnread = (): number => [...logs.files].reduce((sum, file) => sum + unread(file), 0);

  function finish(file: KnownFile): void {
    logs.reader.settle(file);
    if (file.framer?.held && !file.hasUnread) {
      const place = `${file.name} ends in an unfinished record, at byte ${formatCount(file.saved.offset)}`;
      context.report.say(`${place}; it is read once its line is ended`);
    }
    if (!logs.reader.mayHold(file)) logs.reader.rewind(file);
  }

  async function readAll(): Promise<boolean> {
    let rescans = 0;
    // The iteration also reaches the files that a later scan adds.
    for (const file of logs.files) {
      while (!isStopping) {
        const result = await logs.advance(file, () => isStopping);
        if (result === 'done') break;
        if (result === 'paused') continue;
        if (++rescans > MAX_RESCANS) {
          logs.fail(file.name, 'it keeps changing');
          break;
        }
        await logs.scan();
        if (!logs.files.has(file)) break;
      }
      if (isStopping) return tookAll();
      if (!file.gone) finish(file);
    }
    // Last, as a file that is gone may have left part of a line to its successor.
    for (const file of logs.files) if (file.gone) finish(file);
    logs.reader.commit();
    return tookAll();
  }

  const total = allUnread();
  const ended = readAll();
  return {
    ended,
    progress: () => ({ done: Math.max(0, total - allUnread()), total }),
    async stop() {
      isStopping = true;
      await ended;
      logs.close();
    },
  };
}
