import type { Requests } from '../host/owner/requests.js';
import type { ProblemKind } from '../pipeline/problems.js';
import { formatCount, formatDuration, formatSize } from '../support/units.js';
import { sleep } from '../support/wait.js';
import type { ConfigOption } from './config-file.js';
import { endOnInterrupt, print, printJson, readerReady, table, write } from './output.js';
import { askStatus } from './request.js';

const WATCH_EVERY_MS = 1000;
const CLEAR_SCREEN = '\x1b[H\x1b[J';

type Status = Requests['status']['item'];
/** An earlier status, from which rates are reckoned. */
interface Earlier {
  status: Status;
  at: number;
}

function overview({ running, owner, admin, spool, inbox, unrouted, keys }: Status): string[] {
  const size = `${formatSize(spool.bytes)} of ${formatSize(spool.maxSize)}`;
  const examples = keys.unrouted.slice(0, 3).map(([key]) => key);
  const rows = [
    ['topiclog', running ? `running${owner ? ` (${owner.role}, pid ${owner.pid})` : ''}` : 'not running'],
    ['spool', `${size}, in ${spool.dir}`],
    inbox.bytes > 0 && [
      'inboxes',
      `${formatSize(inbox.bytes)} waiting in ${formatCount(inbox.files, 'file')}`,
    ],
    admin !== undefined && ['console', admin.url],
    admin?.password !== undefined && ['password', admin.password],
    inbox.overflowed > 0 && [
      'overflowed',
      `${formatCount(inbox.overflowed, 'record')} went to apps' stderr instead of an inbox`,
    ],
    unrouted > 0 && ['unrouted', `${formatCount(unrouted, 'record')}, such as ${examples.join(', ')}`],
  ];
  return table(rows.filter((row) => row !== false));
}

/** A problem's detail has a line for each fault of a config. */
function problemLines({ problems }: Status): string[] {
  return problems
    .flatMap(({ severity, title, detail }) => {
      const [first, ...rest] = detail.split('\n');
      return [[severity.toUpperCase(), `${title}: ${first}`], ...rest.map((line) => ['', line])];
    })
    .map(([mark, text]) => `${mark.padEnd(8)}  ${text}`);
}

function describeDrops(name: string, droppedBy: Readonly<Record<string, number>>): string | false {
  const drops = Object.entries(droppedBy).map(([reason, count]) => `${formatCount(count)} (${reason})`);
  return drops.length > 0 && `${name}: dropped ${drops.join(', ')}`;
}

/** What has happened, or is no problem. A note that a problem would repeat is left out. */
function notes({ sources, sinks, retained, problems, replays = [] }: Status): string[] {
  const unless = (kind: ProblemKind, name: string): boolean =>
    !problems.some((problem) => problem.kind === kind && problem.subject === name);
  const ofSources = Object.entries(sources).flatMap(([name, { gaps, lastGap, unparsed, failed }]) => [
    gaps > 0 &&
      unless('sourceGap', name) &&
      `${name}: ${formatCount(gaps, 'possible gap')}; the last: ${lastGap}`,
    unparsed > 0 && `${name}: ${formatCount(unparsed, 'line')} did not fit its format`,
    failed > 0 && `${name}: ${formatCount(failed, 'failure')} of steps`,
  ]);
  const ofSinks = Object.entries(sinks).flatMap(([id, { failedSteps, state, lastError, droppedBy }]) => {
    return [
      lastError !== null && unless('sinkFailing', id) && `${id}: last error: ${lastError}`,
      state === 'waiting' && `${id}: no consumer is connected, so its records wait`,
      failedSteps > 0 && `${id}: ${formatCount(failedSteps, 'failure')} of steps`,
      describeDrops(id, droppedBy),
    ];
  });
  const ofQueues = Object.entries(retained).flatMap(([queue, { letGo, droppedBy }]) => [
    // Its sinks show the same drops.
    !Object.keys(sinks).some((id) => id.startsWith(`${queue}/`)) && describeDrops(queue, droppedBy),
    letGo.room > 0 &&
      `${queue}: ${formatCount(letGo.room, 'retained record')} gave way early, for the spool's room`,
    letGo.damaged > 0 && `${queue}: ${formatCount(letGo.damaged, 'retained record')} could not be read back`,
  ]);
  const ofReplays = replays.map(
    ({ id, to, records, finished }) =>
      !finished && `${to}: replay ${id} is unfinished, after ${formatCount(records, 'record')}`,
  );
  return [...ofSources, ...ofSinks, ...ofQueues, ...ofReplays].filter((note) => note !== false);
}

function retainedTable({ retained }: Status): string[] {
  const rows = Object.entries(retained).map(
    ([queue, { records, bytes, oldest, acceptedSince, ...asked }]) => [
      queue,
      formatCount(records),
      formatSize(bytes),
      acceptedSince === null ? '-' : formatDuration(Math.max(0, Date.now() - acceptedSince)),
      oldest === null ? '-' : new Date(oldest).toISOString().replace(/\.\d+/, ''),
      asked.removed
        ? 'no longer retains'
        : [asked.for && formatDuration(asked.for), asked.size && formatSize(asked.size)]
            .filter(Boolean)
            .join(', '),
    ],
  );
  const head = ['RETAINED', 'RECORDS', 'SIZE', 'KEPT FOR', 'OLDEST RECORD', 'LIMITS'];
  return rows.length > 0 ? table([head, ...rows], [1, 2, 3]) : [];
}

function describe(status: Status, earlier?: Earlier): string[] {
  const rateHead = earlier ? ['PER SECOND'] : [];
  const rate = (now: number, then = now): string[] =>
    earlier
      ? [formatCount(Math.round((Math.max(0, now - then) * 1000) / (performance.now() - earlier.at)))]
      : [];
  const sources = Object.entries(status.sources).map(([name, { received, dead, dropped }]) => [
    name,
    formatCount(received),
    ...rate(received, earlier?.status.sources[name]?.received),
    formatCount(dead),
    formatCount(dropped),
  ]);
  const sinks = Object.entries(status.sinks).map(([id, sink]) => [
    id,
    sink.state,
    formatCount(sink.delivered),
    ...rate(sink.delivered, earlier?.status.sinks[id]?.delivered),
    formatCount(sink.backlog),
    sink.oldestAgeMs === null ? '-' : formatDuration(sink.oldestAgeMs),
    formatCount(sink.dead),
    formatCount(sink.dropped),
  ]);
  const sinkHead = ['SINK', 'STATE', 'DELIVERED', ...rateHead, 'BACKLOG', 'OLDEST', 'DEAD', 'DROPPED'];
  // With nothing running, a source has nothing to tell but its dead letters.
  const showsSources = Object.values(status.sources).some(({ dead }) => status.running || dead > 0);
  const paragraphs = [
    overview(status),
    showsSources
      ? table([['SOURCE', 'RECEIVED', ...rateHead, 'DEAD', 'DROPPED'], ...sources], [1, 2, 3, 4])
      : [],
    sinks.length > 0 ? table([sinkHead, ...sinks], [2, 3, 4, 5, 6, 7]) : [],
    retainedTable(status),
    notes(status),
    problemLines(status),
  ];
  return paragraphs.flatMap((lines) => (lines.length > 0 ? ['', ...lines] : [])).slice(1);
}

export async function status(options: ConfigOption & { json?: boolean; watch?: boolean }): Promise<void> {
  if (options.watch) endOnInterrupt();
  for (let earlier: Earlier | undefined; ; await sleep(WATCH_EVERY_MS)) {
    const now = await askStatus(options);
    if (options.json) printJson(now);
    else {
      if (options.watch) write(process.stdout.isTTY ? CLEAR_SCREEN : '\n');
      print(...describe(now, earlier));
    }
    if (!options.watch) return;
    earlier = { status: now, at: performance.now() };
    await readerReady();
  }
}
