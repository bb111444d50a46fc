// Gathers the lines of one call to a framer. All framers share the memory, since none waits within a call.
import { ByteWriter } from '../../record/byte-writer.js';
import { KiB } from '../../support/units.js';

/** Text is encoded in pieces. Left to grow, its thousands of parts would outlive several garbage collections. */
const MAX_TEXT_LENGTH = 8 * KiB;

const shared = new ByteWriter(0);
const NOTHING = Buffer.alloc(0);

export class LineBuffer {
  /** What comes before `#text`: nothing, one block that is not copied unless more follows, or `shared`. */
  #before: Buffer | ByteWriter = NOTHING;
  #text = '';

  constructor(private readonly encoding: 'utf8' | 'latin1') {}

  addText(lines: string): void {
    this.#text += lines;
    if (this.#text.length > MAX_TEXT_LENGTH) this.#writer();
  }

  addBytes(lines: Buffer): void {
    if (this.#before === NOTHING && this.#text === '') this.#before = lines;
    else this.#writer().copy(lines);
  }

  /** The bytes last until any framer is called again. */
  take(): Buffer {
    const all = this.#text === '' ? this.#before : this.#writer();
    this.#before = NOTHING;
    return all instanceof ByteWriter ? all.written() : all;
  }

  /** Moves all so far into the shared memory. */
  #writer(): ByteWriter {
    if (!(this.#before instanceof ByteWriter)) {
      shared.clear();
      shared.copy(this.#before);
      this.#before = shared;
    }
    shared.text(this.#text, this.encoding);
    this.#text = '';
    return shared;
  }
}
