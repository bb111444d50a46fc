// Errors between options that are each valid alone.
// Each source and sink is parsed by itself, so that a typo in one does not hide the conflicts of the others.

import { join } from 'node:path';
import type * as z from 'zod';
import { backlogOptions, deliveryMode } from '../delivery/options.js';
import { keyWordNames } from '../record/key.js';
import { isLoopback } from '../support/address.js';
import { formatPath, isMapping, type Path, valueAt } from '../support/data.js';
import { plain, size, text } from '../support/schema.js';
import { formatDuration, formatSize, MiB } from '../support/units.js';
import { readsFile, realPath } from './paths.js';
import type { PluginSchemas, SinkConfig, SourceConfig } from './plugin-schemas.js';
import { sinkType, sourceType } from './plugins.js';
import { type Problem, quote, unknownName } from './problems.js';
import { adminOptions, type Config } from './schema.js';

const MIN_SPOOL_BYTES = MiB / 16;

interface Part<Options> {
  path: Path;
  options: Options;
}

function namesAt(data: unknown, path: Path): string[] {
  const mapping = valueAt(data, path);
  return isMapping(mapping) ? Object.keys(mapping) : [];
}

/** The value at `path`, less any options that are wrong. Undefined if it is not valid without them. */
function parsedAt<Options>(schema: z.ZodType<Options>, data: unknown, path: Path): Options | undefined {
  const value = valueAt(data, path);
  const parsed = schema.safeParse(value, { jitless: true });
  if (parsed.success || !isMapping(value)) return parsed.data;
  const wrong = parsed.error.issues.flatMap((issue) => issue.path[0] ?? ('keys' in issue ? issue.keys : []));
  const rest = Object.entries(value).filter(([name]) => !wrong.includes(name));
  return schema.safeParse(Object.fromEntries(rest), { jitless: true }).data;
}

export function findConflicts(
  data: unknown,
  schemas: PluginSchemas,
  baseDir: string,
  spoolDir: string,
): Problem[] {
  const parts = <Options>(schema: z.ZodType<Options>, section: Path): Part<Options>[] =>
    namesAt(data, section).flatMap((name) => {
      const options = parsedAt(schema, data, [...section, name]);
      return options === undefined ? [] : { path: [...section, name], options };
    });
  const queues = namesAt(data, ['queues']);
  const sources = parts(schemas.source, ['sources']);
  const sinks = queues.flatMap((queue) => parts(schemas.sink, ['queues', queue, 'sinks']));
  const limited = [
    ...queues.map((queue) => ['queues', queue]),
    ...[...sinks, ...sources].map(({ path }) => path),
  ];
  return [
    ...queueFaults(data, queues),
    ...sinks.flatMap((sink) => [...sinkFaults(data, sink)]),
    ...unusableLimits(data, limited),
    ...fileConflicts(sources, sinks, baseDir, spoolDir),
    ...inputConflicts(sources, parsedAt(adminOptions, data, ['admin'])),
  ];
}

function* sinkFaults(data: unknown, { path, options }: Part<SinkConfig>): Generator<Problem> {
  const keyWords = [...new Set([...keyWordNames({}), ...namesAt(data, ['key'])])];
  const error = sinkType(options).error?.(options, keyWords);
  if (error?.message) yield { path: [...path, error.option], message: error.message };

  const delivery = parsedAt(deliveryMode, data, [...path.slice(0, 2), 'delivery']);
  if (delivery === 'shared' || delivery === 'failover') {
    for (const limit of Object.keys(backlogOptions.shape).filter((name) => name in options)) {
      const message = `the sinks of a ${delivery} queue have one backlog; put ${limit} on the queue`;
      yield { path: [...path, limit], message };
    }
  }

  const { min, max } = options.retry;
  const retry = [...path, 'retry'];
  if (min === 0 || max === 0) {
    yield { path: retry, message: 'a retry pause of 0 would hammer a failing sink; make it at least 1ms' };
  } else if (min > max && namesAt(data, retry).includes('min')) {
    yield {
      path: retry,
      message: `retry.min is longer than retry.max (${formatDuration(max)}); raise retry.max`,
    };
  }
}

function* unusableLimits(data: unknown, sections: Path[]): Generator<Problem> {
  for (const limit of ['maxSize', 'inboxMaxSize']) {
    const bytes = parsedAt(size, data, ['spool', limit]) ?? Infinity;
    if (bytes >= MIN_SPOOL_BYTES) continue;
    const fix = `make it at least ${formatSize(MIN_SPOOL_BYTES)}`;
    yield { path: ['spool', limit], message: `spool.${limit} is only ${formatSize(bytes)}; ${fix}` };
  }
  for (const section of sections) {
    for (const limit of ['ttl', 'maxSize', 'maxRecord']) {
      const path = [...section, limit];
      if (Number.parseFloat(parsedAt(text, data, path) ?? '') !== 0) continue;
      yield { path, message: `a ${limit} of 0 lets no record through; raise it, or remove the option` };
    }
  }
}

function* queueFaults(data: unknown, queues: string[]): Generator<Problem> {
  if (queues.length === 0) {
    yield { path: ['queues'], message: 'there are no queues, so every record would be discarded; add one' };
    return;
  }
  for (const queue of queues) {
    const path = ['queues', queue, 'sinks'];
    if (
      namesAt(data, path).length > 0 ||
      (namesAt(data, ['queues', queue]).includes('retain') &&
        plain(valueAt(data, ['queues', queue, 'retain'])) !== null)
    )
      continue;
    yield {
      path,
      message: `queue ${quote(queue)} has no sinks, so its records would go nowhere; add one, or "retain" them`,
    };
  }
  const unrouted = parsedAt(text, data, ['unrouted']);
  if (typeof unrouted === 'string' && !queues.includes(unrouted)) {
    yield { path: ['unrouted'], message: unknownName('queue', unrouted, queues) };
  }
}

function* fileConflicts(
  sources: Part<SourceConfig>[],
  sinks: Part<SinkConfig>[],
  baseDir: string,
  spoolDir: string,
): Generator<Problem> {
  const readers = sources.flatMap(({ path, options }) => {
    const files = sourceType(options).files?.(options);
    return files ? { path, reads: readsFile(files, baseDir) } : [];
  });
  const writers = new Map<string, string>();
  for (const { path, options } of sinks) {
    const output = sinkType(options).file?.(options);
    const file = output && realPath(output, baseDir);
    if (!file || file.startsWith('/dev/')) continue;
    const at = [...path, 'path'];
    const id = `${String(path[1])}/${String(path[3])}`;
    const rival = writers.get(file);
    if (rival) {
      const fix = "give each its own, or put both queues' bindings on one queue";
      yield { path: at, message: `sinks ${rival} and ${id} write the same file; ${fix}` };
    }
    writers.set(file, rival ?? id);
    if (`${file}/`.startsWith(`${realPath(spoolDir, baseDir)}/`)) {
      yield { path: at, message: `sink ${id} writes inside the spool's folder; move one of them` };
    }
    for (const reader of readers.filter(({ reads }) => reads(file))) {
      const cause = `sink ${id} writes a file that ${formatPath(reader.path)} reads, so records would loop`;
      yield { path: at, message: `${cause}; move the file, or add it to the source's "exclude"` };
    }
  }
  for (const { path, reads } of readers) {
    if (!reads(join(realPath(spoolDir, baseDir), 'segments/0.seg'))) continue;
    const message = `${formatPath(path)} would read the spool's own files; narrow its paths, or move spool.dir`;
    yield { path: [...path, 'paths'], message };
  }
}

function* inputConflicts(sources: Part<SourceConfig>[], admin: Config['admin']): Generator<Problem> {
  if (admin && !admin.password && !isLoopback(admin.listen.host)) {
    const message = 'admin listens beyond loopback with no password; add one, or give a port alone';
    yield { path: ['admin', 'password'], message };
  }

  const [first, ...others] = sources.filter(({ options }) => sourceType(options).readsStdin);
  for (const { path } of others) {
    yield { path: [...path, 'type'], message: `${formatPath(first.path)} reads stdin already; remove one` };
  }

  const listeners = sources.flatMap(({ path, options }) => {
    const address = sourceType(options).port?.(options);
    return address ? { path, udp: false, ...address } : [];
  });
  if (admin) listeners.push({ path: ['admin'], udp: false, ...admin.listen });
  const plain = (host: string): string => host.toLowerCase().replace('localhost', '127.0.0.1');
  const covers = (wide: string, host: string): boolean =>
    plain(wide) === plain(host) || wide === '::' || (wide === '0.0.0.0' && !host.includes(':'));
  for (const listener of listeners) {
    const { path, host, port, udp } = listener;
    const rival = listeners.find(
      (other) =>
        other.port === port && other.udp === udp && (covers(other.host, host) || covers(host, other.host)),
    );
    if (!rival || rival === listener || port === 0) continue;
    const message = `${formatPath(rival.path)} listens on port ${port} already; choose another`;
    yield { path: [...path, 'listen'], message };
  }
}
