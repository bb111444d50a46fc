// Makes records of the parts of one file that may match. A line of text that shows no time takes that of the line
// before it, also where that was in an earlier chunk that was passed over, and at first the file's first time.
import type { Input } from '../../ingest/input.js';
import { NEWLINE } from '../../json/ascii.js';
import { ByteWriter } from '../../json/byte-writer.js';
import type { Records } from '../../record/records.js';
import { KiB } from '../../support/units.js';
import type { RecordReader } from '../record-reader.js';
import type { Reading } from './reading.js';

/** More than a stack trace takes. */
const LOOK_BACK_BYTES = 32 * KiB;

export class FileIngest {
  /** The last lines of the last chunk, unless all of it became records. */
  readonly #passedOver = new ByteWriter(0);
  #lastMs: number;

  constructor(
    readonly reading: Reading,
    private readonly reader: RecordReader,
    private readonly file: string | undefined,
    firstMs: number,
  ) {
    this.#lastMs = Math.floor(firstMs);
  }

  read(input: Input): Records | undefined {
    if (input.bytes.length === 0) return undefined;
    const candidates = this.reading.candidatesIn(input);
    const passedOver = this.#passedOver;
    if (candidates === input && passedOver.length > 0) this.#ingest({ bytes: passedOver.written() });
    passedOver.clear();
    if (candidates !== input) {
      const cut = input.bytes.length - LOOK_BACK_BYTES;
      passedOver.copy(input.bytes, cut > 0 ? input.bytes.indexOf(NEWLINE, cut) + 1 : 0);
    }
    return candidates.bytes.length > 0 ? this.#ingest(candidates) : undefined;
  }

  #ingest(input: Input): Records {
    const records = this.reading.ingest.read(input, { file: this.file, fallbackMs: this.#lastMs });
    if (records.count > 0) {
      this.reader.facts.read(records.bytes, records.ends[records.count - 2] ?? 0);
      this.#lastMs = Math.floor(this.reader.time() ?? this.#lastMs);
    }
    return records;
  }
}
