// Searches files one after another, oldest first, through the framing and ingest that a source would use.
import type { Config } from '../../config/schema.js';
import { ownIdIn } from '../../delivery/own-ids.js';
import type { Input } from '../../ingest/input.js';
import { isDamage, withContent } from '../../sources/file/content.js';
import type { Entry } from '../../sources/file/entry.js';
import { createFramer } from '../../sources/framing/index.js';
import { frameSample } from '../../sources/sample.js';
import { Reporter } from '../../support/reporter.js';
import { describeError } from '../../support/text.js';
import { MiB } from '../../support/units.js';
import { Matcher } from '../matcher.js';
import type { Lines, Matches, SearchControl } from '../matches.js';
import { type Query, QueryError } from '../query.js';
import { RecordReader } from '../record-reader.js';
import { type Chunk, chunksOfFile, chunksOfStream } from './chunks.js';
import { isStream, listFiles, oldestFirst, STDIN, shortName } from './listing.js';
import { type ReadAs, type Reading, readings } from './reading.js';

export interface Files extends ReadAs {
  /** Files, globs and pipes, from the current folder. `-` is stdin. */
  paths: readonly string[];
}

const CHUNK_BYTES = MiB;

/** Gives the first time that the start of a file shows. */
function firstTimes(config: Config, files: Files): (file: Entry) => Promise<number | undefined> {
  // What is amiss is said when the file is searched. Here its last line is cut short.
  const silent = new Reporter(() => {});
  const readingOf = readings(config, { patterns: [] }, files, silent);
  const reader = new RecordReader(config);
  return async (file) => {
    const head = await withContent(file, (content) => content.head()).catch(() => undefined);
    if (!head?.length) return undefined;
    const { source, ingest } = readingOf(file.path);
    const before = Date.now();
    const { bytes, count, ends } = ingest.read(frameSample(source, head, silent), { file: file.path });
    for (let index = 0; index < count; index++) {
      reader.facts.read(bytes, ends[index - 1] ?? 0);
      const time = reader.time();
      // A line of text that shows no time is given that of its reading.
      if (time !== undefined && (time < before || time > Date.now())) return time;
    }
    return undefined;
  };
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
  const { signal, after = -1, onProgress } = control;
  const unread = (message: string): void => control.onGap?.({ kind: 'unread', message });
  const matcher = new Matcher(config, query, control);
  const readingOf = readings(config, query, given, matcher.report);
  const { files, problems } = listFiles(given.paths.filter((path) => !isStream(path)));
  problems.forEach(unread);
  const total = files.reduce((sum, { size }) => sum + size, 0);
  let doneBefore = 0;
  let found = 0;

  function* matchesIn(input: Input, reading: Reading, file?: Entry): Generator<Matches> {
    for (const { reason } of input.oversized ?? []) unread(`${reason}; it was not searched`);
    const sifted = reading.sift(input);
    if (sifted.bytes.length === 0) return;
    const records = reading.ingest.read(sifted, { file: file?.path });
    matcher.withheld += reading.ingest.deadLetters.length;
    const writtenAt = Math.floor(file?.modifiedMs ?? Date.now());
    const lines: Lines = { ...records, acceptedAt: () => writtenAt };
    const all = matcher.select(lines);
    const chosen = all.subarray(Math.max(0, after + 1 - found));
    found += all.length;
    const first = found - chosen.length;
    if (chosen.length === 0) return;
    yield matcher.matches(lines, chosen, {
      id: (index) => ownIdIn(records.bytes, records.ends[index - 1] ?? 0),
      position: (_, match) => first + match,
    });
  }

  async function* search(name: string, chunks: AsyncIterable<Chunk>, file?: Entry): AsyncGenerator<Matches> {
    const reading = readingOf(file?.path);
    const framer = createFramer(reading.source, { origin: name }, matcher.report);
    try {
      for await (const { bytes, done } of chunks) {
        if (signal?.aborted) return;
        yield* matchesIn(framer.push(bytes), reading, file);
        onProgress?.(doneBefore + done, total);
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
    yield* matchesIn(framer.end(), reading, file);
  }

  const buffers = [Buffer.allocUnsafeSlow(CHUNK_BYTES), Buffer.allocUnsafeSlow(CHUNK_BYTES)] as const;
  for (const file of await oldestFirst(files, firstTimes(config, given))) {
    if (signal?.aborted) return;
    yield* search(shortName(file.path), chunksOfFile(file, buffers), file);
    doneBefore += file.size;
  }
  for (const path of new Set(given.paths.filter(isStream)))
    if (!signal?.aborted) yield* search(path === STDIN ? 'stdin' : path, chunksOfStream(path, signal));
  matcher.end();
}
