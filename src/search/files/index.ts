// Searches files one after another, oldest first, through the framing and ingest that a source would use.
import type { Config } from '../../config/schema.js';
import { ownIdIn } from '../../delivery/own-ids.js';
import type { Input } from '../../ingest/input.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { isDamage, withContent } from '../../sources/file/content.js';
import type { Entry } from '../../sources/file/entry.js';
import { createFramer } from '../../sources/framing/index.js';
import { frameSample } from '../../sources/sample.js';
import { Reporter } from '../../support/reporter.js';
import { describeError } from '../../support/text.js';
import { KiB, MiB } from '../../support/units.js';
import { Matcher } from '../matcher.js';
import type { Lines, Matches, SearchControl } from '../matches.js';
import { type Query, QueryError } from '../query.js';
import { RecordReader } from '../record-reader.js';
import { type Chunk, chunksOfFile, chunksOfStream } from './chunks.js';
import { FileIngest } from './file-ingest.js';
import { isStream, listFiles, oldestFirst, STDIN, shortName } from './listing.js';
import { type ReadAs, readings } from './reading.js';

export interface Files extends ReadAs {
  /** Files, globs and pipes, from the current folder. `-` is stdin. */
  paths: readonly string[];
  /** What `listInOrder` made of the files among them at an earlier time. */
  listed?: readonly Entry[];
}

const CHUNK_BYTES = MiB;

/** The framer puts the start of an unfinished line here, before the next chunk. */
const ROOM_BYTES = 64 * KiB;
/** What a line of text is given if it shows no time. */
const NO_TIME = 1e12 + 1;

const newBuffer = (): Buffer => Buffer.allocUnsafeSlow(ROOM_BYTES + CHUNK_BYTES).subarray(ROOM_BYTES);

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
    const { bytes, count, ends } = ingest.read(frameSample(source, head, silent), {
      file: file.path,
      fallbackMs: NO_TIME,
    });
    for (let index = 0; index < count; index++) {
      reader.facts.read(bytes, ends[index - 1] ?? 0);
      const time = reader.time();
      if (time !== undefined && time !== NO_TIME) return time;
    }
    return undefined;
  };
}

/** The files, oldest first, and for what cannot be read, why. */
export async function listInOrder(
  config: Config,
  given: Files,
): Promise<{ listed: readonly Entry[]; problems: string[] }> {
  const { files, problems } = listFiles(given.paths.filter((path) => !isStream(path)));
  return { listed: await oldestFirst(files, firstTimes(config, given)), problems };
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
  const { listed: files, problems } = given.listed
    ? { listed: given.listed, problems: [] }
    : await listInOrder(config, given);
  problems.forEach(unread);
  const total = files.reduce((sum, { size }) => sum + size, 0);
  let doneBefore = 0;
  let found = 0;

  const reader = new RecordReader(config);
  const kept = new ByteWriter(0);

  function* matchesIn(input: Input, ingest: FileIngest): Generator<Matches> {
    for (const { reason } of input.oversized ?? []) unread(`${reason}; it was not searched`);
    const records = ingest.read(input);
    if (!records) return;
    matcher.withheld += ingest.reading.ingest.deadLetters.length;
    const lines: Lines = { ...records, acceptedAt: () => ingest.writtenAt };
    const all = matcher.select(lines);
    const chosen = all.subarray(Math.max(0, after + 1 - found));
    found += all.length;
    const first = found - chosen.length;
    if (chosen.length === 0) return;
    // Framers share their memory, and a daemon's sources go on while the matches are used.
    kept.clear();
    kept.copy(records.bytes);
    lines.bytes = kept.written();
    yield matcher.matches(lines, chosen, {
      id: (index) => ownIdIn(lines.bytes, records.ends[index - 1] ?? 0),
      position: (_, match) => first + match,
    });
  }

  async function* search(name: string, chunks: AsyncIterable<Chunk>, file?: Entry): AsyncGenerator<Matches> {
    const reading = readingOf(file?.path);
    const framer = createFramer(reading.source, { origin: name }, matcher.report);
    const ingest = new FileIngest(reading, reader, file?.path, Math.floor(file?.modifiedMs ?? Date.now()));
    try {
      for await (const { bytes, done } of chunks) {
        if (signal?.aborted) return;
        yield* matchesIn(framer.push(bytes, file && ROOM_BYTES), ingest);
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
    yield* matchesIn(framer.end(), ingest);
  }

  const buffers = [newBuffer(), newBuffer()] as const;
  for (const file of files) {
    if (signal?.aborted) return;
    yield* search(shortName(file.path), chunksOfFile(file, buffers), file);
    doneBefore += file.size;
  }
  for (const path of new Set(given.paths.filter(isStream)))
    if (!signal?.aborted) yield* search(path === STDIN ? 'stdin' : path, chunksOfStream(path, signal));
  matcher.end();
}
