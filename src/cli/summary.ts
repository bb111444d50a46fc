// What a run did, as told at its end.
import { relative, resolve } from 'node:path';
import { sinkPlace, sinksOf } from '../config/endpoints.js';
import { sinkType } from '../config/plugins.js';
import type { Config, SinkConfig } from '../config/schema.js';
import type { SinkStatus, Status } from '../pipeline/status.js';
import { formatCount, formatDuration } from '../support/units.js';
import { table } from './output.js';

export const total = <Count extends string>(
  parts: Record<string, Record<Count, number>>,
  count: Count,
): number => Object.values(parts).reduce((sum, part) => sum + part[count], 0);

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
  return [
    dead > 0 && `${formatCount(dead, 'dead letter')} (see "topiclog dead list")`,
    dropped > 0 && `${formatCount(dropped)} dropped`,
    sink.backlog > 0 &&
      `${formatCount(sink.backlog)} left in the spool${sink.lastError ? `: ${sink.lastError}` : ''}`,
  ].filter((remark) => remark !== false);
}

/** `readFiles` says that the run read files to their end, so that a count of 0 may surprise. */
export function summarize(before: Status, after: Status, config: Config, readFiles: boolean): string[] {
  const received = total(after.sources, 'received');
  const oversized = total(after.sources, 'dead') - total(before.sources, 'dead');
  const headline = [
    `read ${formatCount(received, 'new record')} in ${formatDuration(Math.round(performance.now()))}`,
  ];
  if (config.unrouted === undefined && after.unrouted > 0) {
    headline.push(`${formatCount(after.unrouted)} matched no queue and went nowhere`);
  }
  if (oversized > 0) headline.push(`${formatCount(oversized)} over maxRecord (see "topiclog dead list")`);
  const gaps = total(after.sources, 'gaps') - total(before.sources, 'gaps');
  if (gaps > 0) headline.push(`${formatCount(gaps, 'possible gap')} in the files`);
  if (readFiles && received === 0 && total(before.sinks, 'delivered') > 0)
    headline.push('what earlier runs read is not read again');

  const places = new Map(sinksOf(config).map(({ id, sink }) => [id, describeSink(sink, config.baseDir)]));
  const rows = Object.entries(after.sinks).map(([id, sink]) => [
    `  ${id}`,
    `${formatCount(sink.delivered - (before.sinks[id]?.delivered ?? 0))} delivered`,
    [places.get(id), ...remarksOn(sink, before.sinks[id])].filter(Boolean).join('; '),
  ]);
  return [headline.join('; '), ...table(rows, [1])];
}
