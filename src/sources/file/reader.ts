// Turns the bytes of known files into accepted lines. One file is read at a time, so all share two buffers.
// Invariant: a file's checkpoint moves in the same `accept` as the lines that it passes.
import { type Lines, NO_LINES } from '../../record/records.js';
import { KiB } from '../../support/units.js';
import type { Framer } from '../framing/framer.js';
import { createFramer } from '../framing/index.js';
import type { SourceContext } from '../source.js';
import { type Content, GzipContent, isDamage } from './content.js';
import { holds, takeFingerprint } from './fingerprint.js';
import type { KnownFile, KnownFiles } from './known-files.js';
import { isGzip } from './names.js';
import type { FileSourceOptions } from './options.js';
import { Pace } from './pace.js';

const CHUNK_BYTES = 512 * KiB;
/** Left free before each chunk, for the framer to put an unfinished line there. */
const ROOM_BYTES = 64 * KiB;
/** How long a rotated or deleted file must be quiet before its writer is taken to be done with it. */
const RETIRE_AFTER_MS = 5000;

/** `paused`: more is left. `changed`: the file is not what it was, and a scan must say what became of it. */
export type Outcome = 'done' | 'paused' | 'changed';

export class Reader {
  /** Settles when all that was handed over so far is synced. */
  synced: Promise<void> = Promise.resolve();
  readonly pace = new Pace();
  readonly #options: FileSourceOptions;
  readonly #context: SourceContext;
  readonly #files: KnownFiles;
  readonly #buffers = [0, 1].map(() => Buffer.allocUnsafeSlow(ROOM_BYTES + CHUNK_BYTES).subarray(ROOM_BYTES));

  constructor(options: FileSourceOptions, context: SourceContext, files: KnownFiles) {
    this.#options = options;
    this.#context = context;
    this.#files = files;
  }

  /** Reads a chunk, and more until the file ends or `shouldPause` says so. */
  async read(file: KnownFile, shouldPause: () => boolean): Promise<Outcome> {
    const isPacked = isGzip(file.saved.path);
    const mayHaveGrown = !this.#context.once && !isPacked;
    if (!(file.hasUnread || mayHaveGrown) || file.damagedAt === file.saved.size) return 'done';
    let outcome: Outcome;
    try {
      const content = this.#files.open(file);
      outcome = content ? await this.#readChunks(file, content, shouldPause) : 'changed';
    } catch (error) {
      if (isDamage(error)) file.damagedAt = file.saved.size;
      this.#files.close(file);
      throw error;
    }
    if (outcome === 'changed') {
      file.checked = undefined;
      return file.gone ? 'done' : 'changed';
    }
    if (outcome === 'done' && isPacked) {
      this.#files.update(file, { unpacked: file.saved.size });
      this.#files.close(file);
    }
    return outcome;
  }

  async #readChunks(file: KnownFile, content: Content, shouldPause: () => boolean): Promise<Outcome> {
    const isPacked = content instanceof GzipContent;
    const size = isPacked || this.#context.once ? file.saved.size : content.size();
    const end = isPacked ? Infinity : size;
    if (end < file.saved.fingerprint.length && !this.#context.once) return 'changed';
    if (end <= file.position) return 'done';
    // A scan must see the first bytes of a log's file: they may not be the first that went through it.
    if (file.saved.fingerprint.length === 0 && !file.saved.rotated && !isPacked) return 'changed';

    const readAt = (position: number): Promise<Buffer> => {
      const reading = content.read(this.#buffers.reverse()[0].subarray(0, end - position), position);
      reading.catch(() => {}); // It may fail before it is awaited.
      return reading;
    };
    for (let reading: Promise<Buffer> | undefined = readAt(file.position); reading; ) {
      const chunk: Buffer = await reading;
      if (chunk.length === 0) return isPacked ? 'done' : 'changed';
      const position = file.position + chunk.length;
      const before = file.saved.fingerprint;
      const fingerprint = position > before.length ? await takeFingerprint(content, position) : before;
      // Checked last, so that a truncation at any earlier moment is seen before its bytes are taken.
      if (!isPacked && !(await holds(content, before))) return 'changed';
      // A follower must not wait here for long: it has to go on scanning.
      if (this.#context.full && !this.#context.once) return 'paused';
      reading = position < end && !shouldPause() ? readAt(position) : undefined;
      await this.#context.ready();
      // A stop ends that wait without making room.
      if (this.#context.full) {
        await reading;
        return 'paused';
      }
      const lines = this.#framerOf(file).push(chunk, ROOM_BYTES);
      file.position = position;
      file.activeAt = performance.now();
      this.#files.update(file, { fingerprint, size });
      this.#accept(file, lines);
    }
    return file.position < end ? 'paused' : 'done';
  }

  /** For a file with nothing more to read: hands over what has waited long enough for more bytes. */
  settle(file: KnownFile): void {
    const idleMs = this.#context.once ? Infinity : performance.now() - file.activeAt;
    const isQuiet = idleMs >= RETIRE_AFTER_MS;
    if (file.gone && isQuiet) this.forget(file);
    else if (!file.framer || file.hasUnread) return;
    else if (isGzip(file.saved.path) || (file.saved.rotated && isQuiet)) {
      this.#accept(file, file.framer.rotate(file.name));
      file.framer = undefined;
    } else this.#accept(file, file.framer.idle(idleMs));
    // A new framer that starts at the checkpoint does the same, so idle files need none.
    if (file.framer?.held === 0 && (file.saved.state === undefined || idleMs > 60_000))
      file.framer = undefined;
  }

  /** Ends the last line of `file`, and leaves the first part of a split container line to its successor. */
  handOver(file: KnownFile, successor: KnownFile): void {
    if (!file.framer && file.saved.state === undefined) return;
    const framer = this.#framerOf(file);
    const lines = framer.rotate(successor.name);
    file.framer = undefined;
    this.#files.update(file, { offset: file.position, state: undefined });
    if (framer.state !== undefined) this.#files.update(successor, { state: framer.state });
    this.#accept(file, lines);
  }

  forget(file: KnownFile): void {
    const lines = this.#framerOf(file).end();
    file.framer = undefined;
    this.#files.remove(file);
    this.#accept(file, lines);
  }

  /** Stores the checkpoints that have changed with no lines to go with them. */
  commit(): void {
    this.#send(NO_LINES);
  }

  #framerOf(file: KnownFile): Framer {
    const { offset, state } = file.saved;
    file.framer ??= createFramer(this.#options, { origin: file.name, offset, state }, this.#context.report);
    return file.framer;
  }

  #accept(file: KnownFile, lines: Lines): void {
    const { framer } = file;
    if (framer) {
      const offset = Math.max(0, file.position - framer.held);
      const hasMoved = offset !== file.saved.offset || lines.bytes.length > 0;
      if (hasMoved) this.#files.update(file, { offset, state: framer.state });
    }
    this.#send(lines, file.name);
  }

  #send(lines: Lines, file?: string): void {
    const checkpoints = this.#files.takeChanges();
    if (!checkpoints && lines.bytes.length === 0 && !lines.oversized) return;
    this.pace.count(lines.bytes);
    this.synced = this.#context.accept(lines, { file, checkpoints });
    // What was not synced is read again at the next start, as its checkpoint was not stored either.
    this.synced.catch(() => {});
  }
}
