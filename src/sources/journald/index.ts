// Reads systemd's journal through journalctl, and starts that again if it dies.
import { resolve } from 'node:path';
import { NO_INPUT } from '../../ingest/input.js';
import { describeError } from '../../support/text.js';
import { backoffMs, sleep } from '../../support/wait.js';
import type { Source, SourceContext } from '../source.js';
import { Checkpoint } from './checkpoint.js';
import { Cursor } from './cursor.js';
import { Journalctl } from './journalctl.js';
import type { JournaldSourceOptions } from './options.js';
import { Reader } from './reader.js';

const RETRY_MS = { min: 250, max: 10_000 };
/** stdout and stderr of the journalctl that reads, and of one that looks for a cursor meanwhile. */
const MAX_PIPES = 4;

export default async function startJournald(
  options: JournaldSourceOptions,
  context: SourceContext,
): Promise<Source> {
  const { name, report, health } = context;
  const directory = options.directory && resolve(context.baseDir, options.directory);
  const journalctl = new Journalctl(directory, (line) =>
    report.advise(`journalctl ${name}`, line, `source ${name}: journalctl says: ${line}`),
  );
  await journalctl.check();
  const checkpoint = new Checkpoint(directory, options.units, context);
  const start =
    checkpoint.start ?? ((options.startAt === 'end' && (await journalctl.last())) || new Cursor(''));
  if (!checkpoint.start) context.accept(NO_INPUT, { checkpoints: checkpoint.moveTo(start) }).catch(() => {});
  const reader = new Reader(options, context, journalctl, checkpoint, start);
  const pipes = { closeIdle: () => false };
  context.descriptors.tryAcquire(pipes, MAX_PIPES);
  const stopping = new AbortController();
  const { signal } = stopping;

  const readOnce = (): Promise<boolean> =>
    reader.read(false, signal).then(
      () => !reader.hasRefused,
      (error) => {
        report.say(`source ${name}: ${describeError(error)}`);
        return false;
      },
    );

  async function follow(): Promise<void> {
    for (let failures = 0; !signal.aborted; failures++) {
      const startedAt = performance.now();
      let cause = 'journalctl has exited';
      try {
        // `--follow` may show only the present boot, so the earlier ones are read without it.
        await reader.read(false, signal);
        health.recovered();
        await reader.read(true, signal);
      } catch (error) {
        cause = describeError(error);
      }
      health.failed(cause);
      if (performance.now() - startedAt > RETRY_MS.max) failures = 0;
      // The pause comes first: the signal that stops this process often reaches journalctl sooner.
      await sleep(backoffMs(failures, RETRY_MS), signal);
      if (!signal.aborted)
        report.sparingly(`journalctl ${name}`, `source ${name}: ${cause}; starting it again`);
    }
  }

  const ended = context.once ? readOnce() : undefined;
  const done = ended ?? follow();
  return {
    ended,
    async stop() {
      stopping.abort();
      await done;
      context.descriptors.release(pipes, MAX_PIPES);
    },
  };
}
