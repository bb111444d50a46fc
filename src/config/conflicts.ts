// Faults that lie between options, each of which is valid alone.
// The parts are parsed one by one, so that a typo in one does not put off the news about the others.

import { join } from 'node:path';
import * as z from 'zod';
import { pathProblem } from '../../sinks/disk/paths.js';
import { backlogOptions, deliveryMode } from '../delivery/options.js';
import { keyWordNames } from '../record/key.js';
import { fileSourceOptions } from '../sources/file/options.js';
import { isLoopback } from '../support/address.js';
import { formatPath, isMapping, type Path, valueAt } from '../support/data.js';
import { choice, filePath, text } from '../support/schema.js';
import { formatDuration, formatSize, MiB, size } from '../support/units.js';
import { readsFile, realPath } from './paths.js';
import { type Problem, quote, unknownName } from './problems.js';
import {
  type Config,
  configSchema,
  type SinkConfig,
  type SourceConfig,
  sinkSchema,
  sourceSchema,
} from './schema.js';

const MIN_SPOOL_BYTES = MiB / 16;

/** The options that name files. They are checked even where another option of theirs is wrong. */
const fileWriter = z.object({ type: choice(['disk']), path: filePath });
const { paths, exclude } = fileSourceOptions.shape;
const fileReader = z.object({ type: choice(['file']), paths, exclude });

interface Part<Options> {
  path: Path;
  options: Options;
}

function namesAt(data: unknown, path: Path): string[] {
  const mapping = valueAt(data, path);
  return isMapping(mapping) ? Object.keys(mapping) : [];
}

/** The value at `path`, if it is valid. */
const parsedAt = <Options>(schema: z.ZodType<Options>, data: unknown, path: Path): Options | undefined =>
  schema.safeParse(valueAt(data, path), { jitless: true }).data;

export function findConflicts(data: unknown, baseDir: string, spoolDir: string): Problem[] {
  const parts = <Options>(schema: z.ZodType<Options>, section: Path): Part<Options>[] =>
    namesAt(data, section).flatMap((name) => {
      const options = parsedAt(schema, data, [...section, name]);
      return options === undefined ? [] : { path: [...section, name], options };
    });
  const queues = namesAt(data, ['queues']);
  const sources = parts(sourceSchema, ['sources']);
  const sinks = queues.flatMap((queue) => parts(sinkSchema, ['queues', queue, 'sinks']));
  const writers = queues.flatMap((queue) => parts(fileWriter, ['queues', queue, 'sinks']));
  const limited = [
    ...queues.map((queue) => ['queues', queue]),
    ...[...sinks, ...sources].map(({ path }) => path),
  ];
  return [
    ...queueFaults(data, queues),
    ...sinks.flatMap((sink) => [...sinkFaults(data, sink)]),
    ...senselessLimits(data, limited),
    ...unknownPlaceholders(data, writers),
    ...fileConflicts(parts(fileReader, ['sources']), writers, baseDir, spoolDir),
    ...inputConflicts(sources, parsedAt(configSchema.out.shape.admin, data, ['admin'])),
  ];
}

function* unknownPlaceholders(data: unknown, sinks: Part<z.output<typeof fileWriter>>[]): Generator<Problem> {
  const words = [...new Set([...keyWordNames({}), ...namesAt(data, ['key'])])];
  for (const { path, options } of sinks) {
    const message = pathProblem(options.path, words);
    if (message) yield { path: [...path, 'path'], message };
  }
}

function* sinkFaults(data: unknown, { path, options }: Part<SinkConfig>): Generator<Problem> {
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

function* senselessLimits(data: unknown, sections: Path[]): Generator<Problem> {
  for (const limit of ['maxSize', 'inboxMaxSize']) {
    const bytes = parsedAt(size, data, ['spool', limit]) ?? Infinity;
    if (bytes >= MIN_SPOOL_BYTES) continue;
    const mend = `make it at least ${formatSize(MIN_SPOOL_BYTES)}`;
    yield { path: ['spool', limit], message: `spool.${limit} is only ${formatSize(bytes)}; ${mend}` };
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
    if (namesAt(data, path).length > 0) continue;
    yield { path, message: `queue ${quote(queue)} has no sinks, so its records would go nowhere; add one` };
  }
  const unrouted = parsedAt(text, data, ['unrouted']);
  if (typeof unrouted === 'string' && !queues.includes(unrouted)) {
    yield { path: ['unrouted'], message: unknownName('queue', unrouted, queues) };
  }
}

function* fileConflicts(
  sources: Part<z.output<typeof fileReader>>[],
  sinks: Part<z.output<typeof fileWriter>>[],
  baseDir: string,
  spoolDir: string,
): Generator<Problem> {
  const readers = sources.map(({ path, options }) => ({ path, reads: readsFile(options, baseDir) }));
  const writers = new Map<string, string>();
  for (const { path, options } of sinks) {
    const file = realPath(options.path, baseDir);
    if (file.startsWith('/dev/')) continue;
    const at = [...path, 'path'];
    const id = `${String(path[1])}/${String(path[3])}`;
    const rival = writers.get(file);
    if (rival) {
      const mend = "give each its own, or put both queues' bindings on one queue";
      yield { path: at, message: `sinks ${rival} and ${id} write the same file; ${mend}` };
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

  const [first, ...others] = sources.filter(({ options }) => options.type === 'stdin');
  for (const { path } of others) {
    yield { path: [...path, 'type'], message: `${formatPath(first.path)} reads stdin already; remove one` };
  }

  const listeners = sources.flatMap(({ path, options }) =>
    'listen' in options
      ? [{ path, ...options.listen, udp: 'protocol' in options && options.protocol === 'udp' }]
      : [],
  );
  if (admin) listeners.push({ path: ['admin'], ...admin.listen, udp: false });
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
