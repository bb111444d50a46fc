// The daemon, and the runs that end by themselves. However it ends, what was accepted is delivered or in the spool.

import type { Admin } from '../admin/index.js';
import { reportIneffective } from '../config/ineffective.js';
import { sourceType } from '../config/plugins.js';
import type { Config } from '../config/schema.js';
import { Owner } from '../host/owner/owner.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import { formatDuration } from '../support/units.js';
import { type ConfigOption, configOrStarter } from './config-file.js';
import { chooseSources, inputsOf, isStdinPiped } from './inputs.js';
import { EXIT, report } from './output.js';
import { showProgress, summarize, total } from './progress.js';

const POLL_MS = 200;
/** After a signal: well under the 10 s that Docker allows before it kills, and less for a sink that hangs. */
const LAST_DRAIN = { totalMs: 5000, idleMs: 2000, healthyOnly: true };
/** npm passes on the Ctrl-C that the terminal has sent us already: that is not a second request. */
const SIGNAL_ECHO_MS = 1000;
const EXIT_GRACE_MS = 500;
const DISPLACED = 'another process has the spool';

export interface RunOptions extends ConfigOption {
  once?: boolean;
  /** In milliseconds. */
  drain: number;
}

/** Why a run stopped taking input. */
type Ending = 'read' | 'unreadable' | 'stalled' | 'stopped';

export async function run(args: string[], { once = false, drain, ...options }: RunOptions): Promise<number> {
  const stopping = stopOnSignals();
  const stop = stopping.signal;
  const config = configOrStarter(options, args.length > 0 || isStdinPiped());
  reportIneffective(config, report);
  const inputs = inputsOf(args, config, once);
  const taking = Owner.take(config, {
    role: 'daemon',
    report,
    once,
    sources: (each) => chooseSources(each, inputs),
  });
  if (!once) process.on('SIGHUP', () => taking.then((owner) => owner.reload()).catch(() => {}));
  const owner = await taking;
  void owner.displaced.then(() => stopping.abort(DISPLACED));
  if (!once) await accompanyWithAdmin(owner);
  const { pipeline } = owner;
  const names = Object.keys(pipeline.sources.configured).join(', ');
  const hasFiles = Object.values(pipeline.sources.configured).some((each) => sourceType(each).files);
  report.say(
    `running ${names ? `with sources ${names}` : 'with no sources, for what apps and "send" have logged'}`,
  );

  const endProgress = once ? showProgress(pipeline) : undefined;
  let ending: Ending;
  let synced: boolean;
  try {
    ending = await takeInput(pipeline, stop, once ? drain : undefined);
    synced = await pipeline.stopInput();
    if (ending === 'read' || ending === 'unreadable') {
      pipeline.sendSummaries();
      await pipeline.drain({ idleMs: drain, signal: stop });
    }
    if (stop.aborted) ending = 'stopped';
    if (ending === 'stopped') await pipeline.drain(LAST_DRAIN);
  } finally {
    endProgress?.();
  }
  const after = pipeline.status();
  await owner.close();
  // Closing has applied the queues' limits to the last records.
  after.retained = pipeline.retained;
  // A user's sink may leave a timer or a socket behind.
  setTimeout(() => process.exit(), EXIT_GRACE_MS).unref();

  if (ending === 'stalled') {
    report.say(`gave up after ${formatDuration(drain)} with input unread: ${after.spool.fullReason}`);
  }
  const readFiles = hasFiles && ending === 'read';
  for (const line of summarize(pipeline.statusAtOpen, after, pipeline.config, readFiles)) report.say(line);
  if (ending === 'unreadable' || !synced || stop.reason === DISPLACED) return EXIT.failed;
  if (ending === 'stopped') return EXIT.done;
  const isOwed = Object.values(after.sinks).some(
    ({ state, backlog }) => backlog > 0 && !/ended|removed/.test(state),
  );
  const isReplaying = after.replays.some(({ finished }) => !finished);
  return isOwed || isReplaying || ending === 'stalled' ? EXIT.recordsLeft : EXIT.done;
}

/** Runs the admin listener whenever the config has one. Its code is not loaded before that. */
async function accompanyWithAdmin(owner: Owner): Promise<void> {
  let admin: Promise<Admin> | undefined;
  async function follow(config: Pick<Config, 'admin'>): Promise<void> {
    if (config.admin) admin ??= import('../admin/index.js').then(({ Admin }) => new Admin(owner, report));
    await (await admin)?.follow(config);
  }
  owner.accompany({ follow, close: () => follow({}) });
  await follow(owner.pipeline.config).catch(async (error) => {
    await owner.close();
    throw error;
  });
}

function stopOnSignals(): AbortController {
  const stop = new AbortController();
  let askedAt = Infinity;
  for (const signal of ['SIGTERM', 'SIGINT']) {
    process.on(signal, () => {
      if (Date.now() - askedAt > SIGNAL_ECHO_MS) process.exit(EXIT.failed);
      askedAt = Math.min(askedAt, Date.now());
      stop.abort();
    });
  }
  return stop;
}

/** Lets the sources run. `stallMs` is given under `--once`: how long a full spool may hold them up. */
async function takeInput(pipeline: Pipeline, stop: AbortSignal, stallMs?: number): Promise<Ending> {
  const { sources } = pipeline;
  const once = stallMs !== undefined;
  let last = { settled: -1, at: 0 };
  while (!stop.aborted) {
    // With no sources a daemon still serves the inboxes, and so never ends.
    const ending = once || Object.keys(sources.configured).length > 0 ? sources.ending : undefined;
    if (ending) return ending;
    await sources.ended.nextWithin(once ? POLL_MS : 5 * POLL_MS, stop);

    // Once the reader of the console has left, a daemon has no one to run for, and room will not come.
    if (pipeline.outputEnded && (!once || sources.full)) break;
    if (!once || !sources.full) {
      last = { settled: -1, at: 0 };
      continue;
    }
    const status = pipeline.status();
    const settled =
      total(status.sinks, 'delivered') + total(status.sinks, 'rejected') + total(status.sources, 'received');
    if (settled !== last.settled) last = { settled, at: Date.now() };
    else if (Date.now() - last.at >= stallMs) return 'stalled';
  }
  return 'stopped';
}
