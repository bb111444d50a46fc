// What a run has done: a line on the terminal while it lasts, and a summary at its end.
import { fstatSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { sinkPlace, sinksOf } from '../config/endpoints.js';
import { sinkType } from '../config/plugins.js';
import type { Config, SinkConfig } from '../config/schema.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import type { SinkStatus, Status } from '../pipeline/status.js';
import { formatCount, formatDuration, formatSize } from '../support/units.js';
import { canShowPassingLine, showPassingLine, table } from './output.js';

const REDRAW_MS = 250;
/** A shorter run is over before anyone wonders. */
const QUIET_MS = 1000;

export const total = <Count extends string>(
  parts: Record<string, Record<Count, number>>,
  count: Count,
): number => Object.values(parts).reduce((sum, part) => sum + part[count], 0);

/** A pipe may well lead to the same screen. */
const reachesScreen = (stream?: string): boolean =>
  stream === 'stderr' || (stream === 'stdout' && !fstatSync(1).isFile());

/** Returns the function that ends it. */
export function showProgress(pipeline: Pipeline): () => void {
  if (!canShowPassingLine()) return () => {};
  const onScreen = sinksOf(pipeline.config)
    .filter(({ sink }) => reachesScreen(sinkType(sink).stream?.(sink)))
    .map(({ id }) => id);
  const timer = setInterval(() => {
    const { done, total: size } = pipeline.sources.progress;
    const { sources, sinks } = pipeline.status();
    // Records on the screen are their own sign of progress, and the line would be mixed into them.
    const isPrinting = onScreen.some((id) => sinks[id] && sinks[id].delivered + sinks[id].backlog > 0);
    if (performance.now() < QUIET_MS || isPrinting) return showPassingLine('');
    const share = size > 0 ? `${Math.floor((100 * done) / size)}% of ${formatSize(size)}, ` : '';
    const records = formatCount(total(sources, 'received'), 'record');
    showPassingLine(`${share}${records} read, ${formatCount(total(sinks, 'backlog'))} to deliver`);
  }, REDRAW_MS);
  return () => {
    clearInterval(timer);
    showPassingLine('');
  };
}

/** Where a sink's records can be looked at. A file is named from the current folder, if it lies below that. */
function describeSink(sink: SinkConfig, baseDir: string): string {
  const file = sinkType(sink).file?.(sink);
  if (file === undefined) return `${sink.type} ${sinkPlace(sink)}`.trimEnd();
  const path = resolve(baseDir, file);
  return relative('.', path).startsWith('..') ? path : relative('.', path);
}

function remarksOn(sink: SinkStatus, before: SinkStatus | undefined): string[] {
  const dead = sink.rejected - (before?.rejected ?? 0);
  const dropped = sink.dropped - (before?.dropped ?? 0);
  const fault = sink.state === 'waiting' ? 'no consumer is connected' : sink.lastError;
  const cause = sink.paused ? 'it is paused' : fault;
  return [
    dead > 0 && `${formatCount(dead, 'dead letter')} (see "topiclog dead list")`,
    dropped > 0 && `${formatCount(dropped)} dropped`,
    sink.backlog > 0 && `${formatCount(sink.backlog)} left in the spool${cause ? `: ${cause}` : ''}`,
  ].filter((remark) => remark !== false);
}

/** `readFiles` says that the run read files to their end, so that a count of 0 may surprise. */
export function summarize(before: Status, after: Status, config: Config, readFiles: boolean): string[] {
  const received = total(after.sources, 'received');
  const dead = total(after.sources, 'dead') - total(before.sources, 'dead');
  const headline = [
    `read ${formatCount(received, 'new record')} in ${formatDuration(Math.round(performance.now()))}`,
  ];
  if (config.unrouted === undefined && after.unrouted > 0) {
    headline.push(`${formatCount(after.unrouted)} matched no queue and went nowhere`);
  }
  const [dropped, failed] = [total(after.sources, 'dropped'), total(after.sources, 'failed')];
  if (dropped > 0) headline.push(`${formatCount(dropped)} dropped by steps`);
  if (failed > 0) headline.push(`${formatCount(failed, 'failure')} of steps`);
  const cause = failed > 0 ? 'kept as dead letters' : 'over maxRecord';
  if (dead > 0) headline.push(`${formatCount(dead)} ${cause} (see "topiclog dead list")`);
  const gaps = total(after.sources, 'gaps') - total(before.sources, 'gaps');
  if (gaps > 0) headline.push(`${formatCount(gaps, 'possible gap')} in the input`);
  if (readFiles && received === 0 && total(before.sinks, 'delivered') + total(before.retained, 'records') > 0)
    headline.push('what earlier runs read is not read again');

  const places = new Map(sinksOf(config).map(({ id, sink }) => [id, describeSink(sink, config.baseDir)]));
  const rows = Object.entries(after.sinks).map(([id, sink]) => [
    `  ${id}`,
    `${formatCount(sink.delivered - (before.sinks[id]?.delivered ?? 0))} delivered`,
    [places.get(id), ...remarksOn(sink, before.sinks[id])].filter(Boolean).join('; '),
  ]);
  const retained = Object.entries(after.retained)
    .filter(([, { removed }]) => !removed)
    .map(([queue, { records, bytes }]) => [
      `  ${queue}`,
      `${formatCount(records)} retained`,
      `${formatSize(bytes)} in all; see "topiclog search"`,
    ]);
  return [headline.join('; '), ...table([...rows, ...retained], [1])];
}
