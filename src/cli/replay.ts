// `topiclog replay`. The spool's owner does the work and stores how far it is, so this command only asks and watches.
import { createHash } from 'node:crypto';
import type { Config } from '../config/schema.js';
import { OwnerGoneError } from '../host/owner/control-client.js';
import { daemonLockPath } from '../host/owner/owner-info.js';
import { planDeliveries, planFor, unknownSink } from '../pipeline/plans.js';
import { type Remainder, remainingMatches, withoutRetainLimits } from '../pipeline/replay/matches.js';
import type { ReplayProgress } from '../pipeline/replay/replays.js';
import { type ReplayOrder, START, type StoredReplay } from '../pipeline/replay/state.js';
import { localZoneName } from '../record/zone.js';
import { NOTHING_RETAINS } from '../search/coverage.js';
import type { Gap } from '../search/matches.js';
import { formatTime, QueryError } from '../search/query.js';
import type { Amount } from '../spool/ledger.js';
import { isLocked } from '../spool/lock.js';
import { formatCount, formatSize } from '../support/units.js';
import { sleep } from '../support/wait.js';
import { type ConfigOption, configOrStarter } from './config-file.js';
import { warnOfInboxes } from './inboxes.js';
import { canShowPassingLine, EXIT, print, report, showPassingLine, table, UsageError } from './output.js';
import { searchOf } from './query.js';
import type { FilterOptions, SourceOptions } from './query-options.js';
import { ask, askStatus, request } from './request.js';

type Options = ConfigOption &
  FilterOptions &
  SourceOptions & { to?: string; dryRun?: boolean; again?: boolean; list?: boolean; cancel?: string };

/** How long the command waits behind an obstacle before it leaves the replay to go on alone. */
const PATIENCE_MS = 5000;
const RETRY_MS = 200;
const REDRAW_MS = 200;

const records = (count: number): string => formatCount(count, 'record');
const quoted = (word: string): string => (/^[\w./:=,@+-]+$/.test(word) ? word : `'${word}'`);

function showProgress(doing: string, share: number, count: number, obstacle?: string): void {
  if (!canShowPassingLine()) return;
  showPassingLine(
    `${doing}: ${Math.floor(100 * share)}%, ${records(count)}${obstacle ? `; ${obstacle}` : ''}`,
  );
}

export async function replay(args: string[], options: Options): Promise<number> {
  const { to, list, cancel, dryRun } = options;
  if (list || cancel !== undefined) {
    if (args.length > 0 || to !== undefined || dryRun)
      throw new UsageError('--list and --cancel take nothing else');
    await (cancel === undefined ? listReplays(options) : cancelReplay(cancel, options));
    return EXIT.done;
  }
  const plans = planDeliveries(configOrStarter(options));
  if (to === undefined || !planFor(plans, to)) throw new UsageError(unknownSink(plans, to));
  try {
    const { config, order } = await orderOf(args, to, options);
    if (dryRun) return await countAll(config, order);
    if (options.again) await forgetIfFinished(order.id, options);
    return await carryOut(config, order, options);
  } catch (error) {
    throw error instanceof QueryError ? new UsageError(error.message) : error;
  } finally {
    showPassingLine('');
  }
}

async function orderOf(
  args: string[],
  to: string,
  options: Options,
): Promise<{ config: Config; order: ReplayOrder }> {
  const { config, query, files: paths } = searchOf(args, options);
  const { config: _, dryRun: __, again: ___, ...typed } = options;
  // As they were typed: `--since 2h` is the same command later, though it then means another time.
  const identity = JSON.stringify([args, Object.entries(typed).sort(), paths.length > 0 && process.cwd()]);
  const id = createHash('sha256').update(identity).digest('hex').slice(0, 8);
  const text = process.argv
    .slice(process.argv.indexOf('replay') + 1)
    .map(quoted)
    .join(' ');
  const order: ReplayOrder = { id, text, to, query, limit: options.limit };
  if (paths.length === 0) {
    const { queuesOf } = await import('../search/retained.js');
    if (queuesOf(config, query).length === 0) throw new UsageError(NOTHING_RETAINS.message);
    await warnOfInboxes(config);
    return { config, order };
  }
  const [{ listInOrder }, { isStream }] = await Promise.all([
    import('../search/files/index.js'),
    import('../search/files/listing.js'),
  ]);
  if (paths.some(isStream))
    throw new UsageError('a pipe cannot be read again after a crash; save it to a file first');
  const { source, format, multiline } = options;
  const { listed, problems } = await listInOrder(config, { paths, source, format, multiline });
  if (problems.length > 0) throw new Error(problems.join('; '));
  return { config, order: { ...order, files: { listed, source, format, multiline, zone: localZoneName() } } };
}

/** Reads the matches, and changes nothing. */
async function count(config: Config, rest: Remainder, onGap: (gap: Gap) => void): Promise<Amount> {
  const sum = { records: 0, bytes: 0 };
  let dueAt = performance.now() + REDRAW_MS;
  function onProgress(done: number, total: number): void {
    if (performance.now() < dueAt) return;
    dueAt = performance.now() + REDRAW_MS;
    showProgress('counting', done / total, rest.records + sum.records);
  }
  for await (const { matches, count } of remainingMatches(config, rest, { report, onGap, onProgress })) {
    sum.records += count;
    sum.bytes += matches.offset(count);
  }
  showPassingLine('');
  return sum;
}

async function countAll(config: Config, order: ReplayOrder): Promise<number> {
  let status: number = EXIT.done;
  const all = { order, before: Infinity, place: START, records: 0 };
  const sum = await count(config, all, ({ kind, message }) => {
    report.say(message);
    if (kind === 'unread') status = EXIT.failed;
  });
  print(`would put ${records(sum.records)} (${formatSize(sum.bytes)}) in line for ${order.to}`);
  return status;
}

async function forgetIfFinished(id: string, options: ConfigOption): Promise<void> {
  const { replays = [] } = await askStatus(options);
  if (replays.some((each) => each.id === id && each.finished)) await ask(options, 'dismissReplay', id);
}

/** The replay's progress, through any change of the spool's owner. */
async function* watch(
  config: Config,
  order: ReplayOrder,
  options: ConfigOption,
): AsyncGenerator<ReplayProgress> {
  for (let isStored = false; ; await sleep(RETRY_MS)) {
    try {
      for await (const progress of isStored
        ? request(options, 'followReplay', order.id)
        : request(options, 'replay', order)) {
        isStored = true;
        yield progress;
        // This command has the spool, and a daemon that is starting waits for it.
        if (!progress.delivers && isLocked(daemonLockPath(config.spool.dir))) break;
      }
    } catch (error) {
      if (!(error instanceof OwnerGoneError)) throw error;
    }
  }
}

function tellOfEarlier({ order: { id, query }, startedAt, records: done, finished }: StoredReplay): void {
  const range = [
    query.since !== undefined && ` from ${formatTime(query.since)}`,
    query.until !== undefined && ` until ${formatTime(query.until)}`,
  ].filter(Boolean);
  const which = `replay ${id} of ${formatTime(startedAt)}${range.length > 0 ? `, for the records${range.join('')},` : ''}`;
  report.say(
    finished
      ? `${which} was interrupted and has finished by itself, so it is not done again; give the command once more for that`
      : `${which} is unfinished; resuming it after ${records(done)}`,
  );
}

function tellOfRest(id: string, why: string): void {
  report.say(`${why}; the same command follows it, and "topiclog replay --cancel ${id}" ends it`);
}

async function carryOut(config: Config, order: ReplayOrder, options: ConfigOption): Promise<number> {
  const { id, to } = order;
  let last: ReplayProgress | undefined;
  const soFar = (): string => `put ${records(last?.stored.records ?? 0)} in line for ${to} so far`;
  function leave(): void {
    showPassingLine('');
    print(soFar());
    const how = last?.delivers ? 'goes on by itself' : 'goes on at the next run';
    tellOfRest(id, last ? `replay ${id} is unfinished, and ${how}` : 'the replay may have begun');
    process.exit(EXIT.recordsLeft);
  }
  process.once('SIGINT', leave).once('SIGTERM', leave);

  let movedAt = performance.now();
  let wasDone = false;
  for await (const progress of watch(config, order, options)) {
    const { stored, share, obstacle, delivers, earlier } = progress;
    if (earlier && !last) {
      tellOfEarlier(earlier);
      wasDone = earlier.finished;
    }
    if (!obstacle || stored.records !== last?.stored.records) movedAt = performance.now();
    last = progress;
    for (const gap of stored.gaps) report.once(gap, gap);
    if (stored.finished || (obstacle && (!delivers || performance.now() - movedAt >= PATIENCE_MS))) break;
    showProgress('replaying', share, stored.records, obstacle);
  }
  showPassingLine('');
  const { stored, obstacle, delivers } = last as ReplayProgress;
  let { failed } = stored;
  if (wasDone) {
    print(`put ${records(stored.records)} in line for ${to} earlier, and none now`);
  } else if (stored.finished) {
    const when = delivers || stored.records === 0 ? '' : '; the next run delivers them';
    print(`put ${records(stored.records)} in line for ${to}${when}`);
  } else if (delivers) {
    print(soFar());
    tellOfRest(id, `${obstacle}, so the rest of replay ${id} waits, and then goes on by itself`);
    return EXIT.recordsLeft;
  } else {
    const rest = await count(withoutRetainLimits(config), stored, ({ kind, message, isOfRange }) => {
      if (!isOfRange) report.once(message, message);
      failed ||= kind === 'unread';
    });
    print(`replaying ${records(stored.records + rest.records)} to ${to}; the next run delivers them`);
    const keep = order.files ? ', so keep the files until then' : '';
    report.say(`${formatCount(rest.records)} of them are read only as the sink takes the others${keep}`);
  }
  // Last of all: until then, the same command must not begin anew.
  process.off('SIGINT', leave).off('SIGTERM', leave);
  await ask(options, 'dismissReplay', id).catch((error) => {
    if (!(error instanceof OwnerGoneError)) throw error;
    return ask(options, 'dismissReplay', id);
  });
  return failed ? EXIT.failed : EXIT.done;
}

async function listReplays(options: ConfigOption): Promise<void> {
  const { replays = [] } = await askStatus(options);
  if (replays.length === 0) return report.say('there are no unfinished replays');
  const rows = replays.map(({ id, finished, startedAt, records, text }) => [
    id,
    finished ? 'finished' : 'unfinished',
    formatTime(startedAt),
    formatCount(records),
    text,
  ]);
  print(...table([['ID', 'STATE', 'STARTED', 'RECORDS', 'ARGUMENTS'], ...rows], [3]));
}

async function cancelReplay(id: string, options: ConfigOption): Promise<void> {
  const { order, records: done, finished } = await ask(options, 'cancelReplay', id);
  const outcome = finished ? `replay ${id} had finished, and is forgotten` : `cancelled replay ${id}`;
  print(`${outcome}; it had put ${records(done)} in line for ${order.to}`);
}
