// How a file's lines become records: as the source that reads the file would make them, if the config has one.
import { resolve } from 'node:path';
import type { Config } from '../../config/schema.js';
import { outgoingEdits } from '../../delivery/alert-edits.js';
import { FORMAT_NAMES, isContainer, layersOf } from '../../ingest/decode/format.js';
import { type Edits, hiddenInArchive } from '../../ingest/hiding.js';
import { Ingest } from '../../ingest/index.js';
import type { Input } from '../../ingest/input.js';
import type { StepOptions } from '../../ingest/steps/options.js';
import { NEWLINE, OPEN_BRACE, QUOTE } from '../../json/ascii.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { endOfLine } from '../../json/tokens.js';
import { STANDARD_LEVELS } from '../../record/levels.js';
import { localZoneName } from '../../record/zone.js';
import { includedBy } from '../../sources/file/globs.js';
import { originalsOf, withoutGzip } from '../../sources/file/rotation/names.js';
import { type SourceOptions, sourceOptions } from '../../sources/options.js';
import type { Reporter } from '../../support/reporter.js';
import { Prefilter } from '../prefilter/index.js';
import { type MayAdd, needlesOf } from '../prefilter/needles.js';
import { type Query, QueryError } from '../query.js';
import { addedBy } from '../views.js';
import { writersOf } from './archives.js';

export interface ReadAs {
  /** The source whose options apply to all files. */
  source?: string;
  /** These two stand in place of the source's. */
  format?: string;
  multiline?: string;
  /** The local zone of the command that asked, which may be another process. */
  zone?: string;
}

/** What the record of a line of text has besides the line. */
const TEXT_WORDS = ['level', 'time', 'msg', 'rawBase64', 'stream', 'attrs', ...STANDARD_LEVELS];

/** The lines that a pipeline drops are the very ones that only the file still has. */
const withoutDrops = (steps: readonly StepOptions[]): StepOptions[] => steps.filter(({ drop }) => !drop);

function addedIn(source: SourceOptions, steps: readonly StepOptions[], config: Config): MayAdd {
  const isPlain = layersOf(source.format).every((layer) => layer === 'json' || isContainer(layer));
  if (!isPlain || source.time || 'pathFields' in source) return () => true;
  const words = [...TEXT_WORDS, ...Object.keys({ ...config.levels, ...source.levels })];
  return addedBy([{ set: source.addFields }, ...source.steps, ...steps], words.join(' '));
}

/** One way to read, which many files may share. */
export class Reading {
  readonly ingest: Ingest;
  readonly #prefilter: Prefilter;
  readonly #output = new ByteWriter(0);

  constructor(
    readonly source: SourceOptions,
    config: Config,
    query: Query,
    report: Reporter,
  ) {
    const steps = withoutDrops(config.steps);
    const own = { ...source, steps: withoutDrops(source.steps) };
    this.ingest = new Ingest({ ...config, steps, source: own, origin: 'stdin', fields: [], report });
    this.#prefilter = new Prefilter(
      needlesOf(query, addedIn(own, steps, config), !layersOf(source.format).some(isContainer)),
    );
  }

  /** The part of `input` that may match. A line of text may take its time from others, and so keeps them all. */
  candidatesIn(input: Input): Input {
    const { bytes, messages } = input;
    const hits = messages?.length ? undefined : this.#prefilter.hitsIn(bytes);
    if (!hits) return input;
    this.#output.clear();
    let end = 0;
    for (const hit of hits) {
      if (hit < end) continue;
      const start = bytes.lastIndexOf(NEWLINE, hit) + 1;
      if (bytes[start] !== OPEN_BRACE || bytes[start + 1] !== QUOTE) return input;
      end = endOfLine(bytes, hit) + 1;
      this.#output.copy(bytes, start, end);
    }
    return { bytes: this.#output.written() };
  }
}

function formatOf(format: string): SourceOptions['format'] {
  const { data } = sourceOptions.safeParse({ format: format.split(',') });
  if (!data)
    throw new QueryError(
      `--format ${format}: expected one of ${FORMAT_NAMES.join(', ')}, or a list such as cri,nginx`,
    );
  return data.format;
}

function multilineOf(start: string): SourceOptions['multiline'] {
  // A plain word is a name, so that a misspelt one is refused.
  const { data } = sourceOptions.safeParse({ multiline: /^[\w -]+$/.test(start) ? start : { start } });
  if (!data)
    throw new QueryError(
      `--multiline ${start}: expected stacktrace, or a regular expression for a record's first line, such as '^\\d{4}-'`,
    );
  return data.multiline;
}

/** Gives the way to read the file at a path, or a stream if there is none. */
export function readings(config: Config, query: Query, readAs: ReadAs, report: Reporter) {
  const { source: name, format, multiline } = readAs;
  const zone = readAs.zone === undefined || readAs.zone === localZoneName() ? undefined : readAs.zone;
  if (name !== undefined && !Object.hasOwn(config.sources, name))
    throw new QueryError(`there is no source "${name}"`);
  const given = {
    ...(format !== undefined && { format: formatOf(format) }),
    ...(multiline !== undefined && { multiline: multilineOf(multiline) }),
  };
  const made = new Map<string, Reading>();
  function readingOf(id: string, source: SourceOptions, edits?: Edits): Reading {
    const time = zone === undefined ? source.time : { zone, ...source.time };
    const reading =
      made.get(id) ?? new Reading({ ...source, ...given, time }, { ...config, ...edits }, query, report);
    made.set(id, reading);
    return reading;
  }
  const plain = sourceOptions.parse({ trustKey: true, maxRecord: '128MiB' });
  const sources = Object.entries(config.sources).flatMap(([id, source]) => {
    if (source.type !== 'file') return [];
    const includes = includedBy(source.paths.map((path) => resolve(config.baseDir, path)));
    const takes = (path: string): boolean => [path, withoutGzip(path), ...originalsOf(path)].some(includes);
    return { id, source, takes };
  });
  const writers = writersOf(config);
  return (path?: string): Reading => {
    if (name !== undefined) return readingOf(`source ${name}`, { ...plain, ...config.sources[name] });
    if (path === undefined) return readingOf('plain', plain);
    const queues = writers(path);
    const edits = queues.map((queue) => outgoingEdits(config.queues[queue]));
    // What the sinks wrote has been through the steps already.
    if (queues.length > 0) return readingOf(`archive ${queues}`, plain, hiddenInArchive(config, edits));
    const reader = sources.find(({ takes }) => takes(path));
    return reader ? readingOf(`source ${reader.id}`, reader.source) : readingOf('plain', plain);
  };
}
