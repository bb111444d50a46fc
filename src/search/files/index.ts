// Searches files, oldest record first, through the framing and ingest that a source would use.
import type { Config } from '../../config/schema.js';
import { ownIdIn } from '../../delivery/own-ids.js';
import type { Input } from '../../ingest/input.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { isDamage, withContent } from '../../sources/file/content.js';
import type { Entry } from '../../sources/file/entry.js';
import { createFramer } from '../../sources/framing/index.js';
import { frameSample } from '../../sources/sample.js';
import { startsAsGzip } from '../../support/encoding.js';
import { Reporter } from '../../support/reporter.js';
import { describeError } from '../../support/text.js';
import { withheldGap } from '../coverage.js';
import { Filter } from '../filter.js';
import { type Lines, subsetOf } from '../lines.js';
import { Matches, type SearchControl } from '../matches.js';
import { type Query, QueryError } from '../query.js';
import { RecordReader } from '../record-reader.js';
import { type Chunk, chunksOfFile, chunksOfStream, ROOM_BYTES } from './chunks.js';
import { FileIngest } from './file-ingest.js';
import { isStream, listFiles, oldestFirst, STDIN, shortName } from './listing.js';
import { mergeByTime } from './merge.js';
import { type ReadAs, readings } from './reading.js';

export interface Files extends ReadAs {
  /** Files, globs and pipes, from the current folder. `-` is stdin. */
  paths: readonly string[];
  /** What `listInOrder` made of the files among them at an earlier time. */
  listed?: readonly Entry[];
}

/** What a line of text is given if it shows no time. */
const NO_TIME = 1e12 + 1;

/** The first time that the start of each file shows, if it shows any. */
async function firstTimesOf(
  files: readonly Entry[],
  config: Config,
  as: ReadAs,
): Promise<Map<Entry, number>> {
  // What is amiss is said when the file is searched. Here its last line is cut short.
  const silent = new Reporter(() => {});
  const readingOf = readings(config, { patterns: [] }, as, silent);
  const reader = new RecordReader(config);
  const times = new Map<Entry, number>();
  for (const file of files) {
    const head = await withContent(file, (content) => content.head()).catch(() => undefined);
    if (!head?.length) continue;
    const { source, ingest } = readingOf(file.path);
    const { bytes, count, ends } = ingest.read(frameSample(source, head, silent), {
      file: file.path,
      fallbackMs: NO_TIME,
    });
    for (let index = 0; index < count && !times.has(file); index++) {
      reader.facts.read(bytes, ends[index - 1] ?? 0);
      const time = reader.time();
      if (time !== undefined && time !== NO_TIME) times.set(file, time);
    }
  }
  return times;
}

/** The files, oldest first, and for what cannot be read, why. */
export async function listInOrder(
  config: Config,
  given: Files,
): Promise<{ listed: readonly Entry[]; firstTimes: Map<Entry, number>; problems: string[] }> {
  const { files, problems } = listFiles(given.paths.filter((path) => !isStream(path)));
  const firstTimes = await firstTimesOf(given.listed ?? files, config, given);
  return { listed: given.listed ?? oldestFirst(files, firstTimes), firstTimes, problems };
}

/** A match's position is the number of matches before it. Throws `QueryError`. */
export async function* searchFiles(
  config: Config,
  query: Query,
  given: Files,
  control: SearchControl = {},
): AsyncGenerator<Matches> {
  if (query.queue !== undefined)
    throw new QueryError('--queue is for retained records, and --file for files; give one');
  const { signal, after = -1, onProgress, report = new Reporter(() => {}) } = control;
  const unread = (message: string): void => control.onGap?.({ kind: 'unread', message });
  const filter = new Filter(query, config);
  const readingOf = readings(config, query, given, report);
  const { listed, firstTimes, problems } = await listInOrder(config, given);
  problems.forEach(unread);
  const total = listed.reduce((sum, { size }) => sum + size, 0);
  const reader = new RecordReader(config);
  let doneInAll = 0;
  let withheld = 0;

  async function* search(name: string, chunks: AsyncIterable<Chunk>, file?: Entry): AsyncGenerator<Lines> {
    if (signal?.aborted) return;
    const reading = readingOf(file?.path);
    const framer = createFramer(reading.source, { origin: name }, report);
    const writtenAt = Math.floor(file?.modifiedMs ?? Date.now());
    const ingest = new FileIngest(reading, reader, file?.path, (file && firstTimes.get(file)) ?? writtenAt);
    const output = new ByteWriter(0);
    let doneHere = 0;
    let isFirst = true;

    function* matchesIn(input: Input): Generator<Lines> {
      for (const { reason } of input.oversized ?? []) unread(`${reason}; it was not searched`);
      const records = ingest.read(input);
      if (!records) return;
      withheld += reading.ingest.deadLetters.length;
      const lines = { ...records, acceptedAt: () => writtenAt };
      const chosen = filter.select(lines);
      // A copy, since framers share their memory, and other files are read while the matches are in use.
      if (chosen.length > 0) yield subsetOf(lines, chosen, output);
    }

    try {
      for await (const { bytes, done } of chunks) {
        if (signal?.aborted) return;
        if (isFirst && startsAsGzip(bytes))
          return unread(
            `${name} is gzipped, and was not searched; unpack it with zcat, or give it a name that ends in .gz`,
          );
        isFirst = false;
        yield* matchesIn(framer.push(bytes, file && ROOM_BYTES));
        doneInAll += done - doneHere;
        doneHere = done;
        onProgress?.(doneInAll, total);
      }
    } catch (error) {
      if (error instanceof QueryError) throw error;
      if (signal?.aborted) return;
      const cause = describeError(error);
      unread(
        isDamage(error)
          ? `${name} is truncated or damaged (${cause}); what comes before that was searched`
          : `cannot read ${name}: ${cause}`,
      );
    }
    yield* matchesIn(framer.end());
  }

  const files = listed.map((file) => ({
    firstMs: control.inAnyOrder ? undefined : firstTimes.get(file),
    open: (alreadyOpen: number) => search(shortName(file.path), chunksOfFile(file, alreadyOpen), file),
  }));
  const streams = [...new Set(given.paths.filter(isStream))].map((path) => ({
    firstMs: undefined,
    open: () => search(path === STDIN ? 'stdin' : path, chunksOfStream(path, signal)),
  }));
  const [matchReader, output] = [new RecordReader(config), new ByteWriter(0)];
  let found = 0;
  for await (const lines of mergeByTime([...files, ...streams], reader, report)) {
    if (signal?.aborted) return;
    const first = found;
    found += lines.count;
    const chosen = lines.ends.map((_, index) => index).subarray(Math.max(0, after + 1 - first));
    if (chosen.length === 0) continue;
    const identities = {
      id: (index: number) => ownIdIn(lines.bytes, lines.ends[index - 1] ?? 0),
      position: (index: number) => first + index,
    };
    yield new Matches(lines, chosen, identities, matchReader, output);
  }
  if (withheld > 0) control.onGap?.(withheldGap(withheld));
}
