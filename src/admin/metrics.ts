// Prometheus's text format. Every label value is a name from the config or one of our own words, never from a
// record: so their number is bounded, and none holds a character that would need escaping.
import { DROP_REASONS } from '../delivery/destinations.js';
import { SOURCE_COUNTS, type SourceCounts } from '../ingest/counts.js';
import type { RetainedStatus } from '../pipeline/figures.js';
import { PROBLEM_KINDS } from '../pipeline/problems.js';
import type { SinkStatus, Status } from '../pipeline/status.js';
import { LET_GO_REASONS } from '../spool/retaining.js';

export const METRICS_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

/** What follows the metric's name, and the value. */
type Series = [suffix: string, value: number | boolean];
type Family = [name: string, help: string, series: Series[], type?: string];

const familyLines = ([name, help, series, type]: Family): string[] => [
  `# HELP topiclog_${name} ${help}\n`,
  `# TYPE topiclog_${name} ${type ?? (name.endsWith('_total') ? 'counter' : 'gauge')}\n`,
  ...series.map(([suffix, value]) => `topiclog_${name}${suffix} ${Number(value)}\n`),
];

const sinkLabels = (id: string): string => `queue="${id.split('/')[0]}",sink="${id}"`;

/** A series for each problem that there could be, so that none comes and goes. */
function problemSeries({ problems, sources, sinks }: Status): Series[] {
  const present = new Set(problems.map(({ kind, subject }) => `${kind} ${subject}`));
  const series = (kinds: string[], subject: string | null, labels = ''): Series[] =>
    kinds.map((kind) => [`{kind="${kind}"${labels}}`, present.has(`${kind} ${subject}`)]);
  return [
    ...series(PROBLEM_KINDS.pipeline, null),
    ...Object.keys(sources).flatMap((name) => series(PROBLEM_KINDS.source, name, `,source="${name}"`)),
    ...Object.keys(sinks).flatMap((id) => series(PROBLEM_KINDS.sink, id, `,${sinkLabels(id)}`)),
  ];
}

export function renderMetrics(status: Status): string {
  const { sources, sinks, retained, spool, inbox, unrouted } = status;
  const one = (value: Series[1]): Series[] => [['', value]];
  const bySource = (count: keyof SourceCounts | 'dead' | 'gaps'): Series[] =>
    Object.entries(sources).map(([name, source]) => [`{source="${name}"}`, source[count]]);
  const bySink = (value: (sink: SinkStatus) => Series[1]): Series[] =>
    Object.entries(sinks).map(([id, sink]) => [`{${sinkLabels(id)}}`, value(sink)]);
  const drops = Object.entries(sinks).flatMap(([id, { droppedBy }]) =>
    DROP_REASONS.map((reason): Series => [`{${sinkLabels(id)},reason="${reason}"}`, droppedBy[reason] ?? 0]),
  );
  const byQueue = (value: (queue: RetainedStatus) => number): Series[] =>
    Object.entries(retained).map(([name, queue]) => [`{queue="${name}"}`, value(queue)]);
  const letGo = Object.entries(retained).flatMap(([name, queue]) =>
    LET_GO_REASONS.map((reason): Series => [`{queue="${name}",reason="${reason}"}`, queue.letGo[reason]]),
  );
  const unretained = Object.entries(retained).flatMap(([name, { droppedBy }]) =>
    (['sample', 'dedupe', 'throttle'] as const).map(
      (reason): Series => [`{queue="${name}",reason="${reason}"}`, droppedBy[reason] ?? 0],
    ),
  );
  const syncs: Series[] = [
    ['_sum', spool.syncs.seconds],
    ['_count', spool.syncs.count],
  ];
  const { user, system } = process.cpuUsage();
  const families: Family[] = [
    ['problem', '1 while this problem lasts; topiclog status gives its cause.', problemSeries(status)],
    ...Object.entries(SOURCE_COUNTS).map(
      ([count, { metric, help }]): Family => [metric, help, bySource(count as keyof SourceCounts)],
    ),
    [
      'oversized_records',
      "A source's dead letters: records over maxRecord, or on which a step failed.",
      bySource('dead'),
    ],
    ['source_gaps_total', 'Times that a source may have missed records.', bySource('gaps')],
    ['unrouted_total', 'Records that matched no binding.', one(unrouted)],
    ['delivered_total', 'Records that a sink has acknowledged.', bySink((sink) => sink.delivered)],
    ['retried_total', 'Records sent to a sink again.', bySink((sink) => sink.retried)],
    [
      'sink_failed_steps_total',
      "Times that a queue's step failed on a record.",
      bySink((sink) => sink.failedSteps),
    ],
    ['dead_total', 'Records that became dead letters.', bySink((sink) => sink.rejected)],
    ['dead_letters', 'Dead letters that are kept now.', bySink((sink) => sink.dead)],
    ['dropped_total', 'Records that a sink will never get.', drops],
    ['backlog_records', 'Records that a sink is owed.', bySink((sink) => sink.backlog)],
    ['backlog_bytes', 'The size of what a sink is owed.', bySink((sink) => sink.backlogBytes)],
    [
      'oldest_age_seconds',
      'The wait of the oldest in line.',
      bySink((sink) => (sink.oldestAgeMs ?? 0) / 1000),
    ],
    ['sink_failing', '1 while a sink is failing.', bySink((sink) => sink.state === 'failing')],
    ['sink_paused', '1 while a sink is paused.', bySink((sink) => sink.state === 'paused')],
    ['retained_records', 'Records that a queue retains.', byQueue((queue) => queue.records)],
    ['retained_bytes', 'The size of what a queue retains.', byQueue((queue) => queue.bytes)],
    [
      'retained_age_seconds',
      'How long ago the first record that a queue retains was accepted.',
      byQueue(({ acceptedSince }) =>
        acceptedSince === null ? 0 : Math.max(0, Date.now() - acceptedSince) / 1000,
      ),
    ],
    ['retained_let_go_total', 'Records that a queue no longer retains.', letGo],
    ['retained_dropped_total', 'Records that a queue left out, and so never retained.', unretained],
    ['spool_bytes', 'The size of the spool.', one(spool.bytes)],
    [
      'spool_retained_bytes',
      'The part of the spool that gives way when room is needed.',
      one(spool.retainedBytes),
    ],
    ['spool_max_bytes', 'The setting spool.maxSize.', one(spool.maxSize)],
    ['spool_full', '1 while input is held back.', one(spool.full)],
    ['spool_damaged_files', "Files in the spool's damaged folder.", one(spool.damaged)],
    ['spool_sync_seconds', 'Time spent syncing the spool to disk.', syncs, 'summary'],
    ['inbox_bytes', 'What apps have logged and the spool has not yet taken.', one(inbox.bytes)],
    ['inbox_overflowed_total', 'Records that apps wrote to stderr instead.', one(inbox.overflowed)],
    ['cpu_seconds_total', 'CPU time of the process.', one((user + system) / 1e6)],
    ['resident_memory_bytes', 'Resident memory of the process.', one(process.memoryUsage.rss())],
    ['start_time_seconds', 'When the process started, in Unix time.', one(performance.timeOrigin / 1000)],
  ];
  return families.flatMap(familyLines).join('');
}
