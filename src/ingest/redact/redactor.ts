// Replaces the values at some paths, and leaves every other byte as it is. It works on finished records, so the
// same code serves the top-level option, a queue's, an app's inbox and the showing of dead letters.

import { NEWLINE, QUOTE, TAB } from '../../json/ascii.js';
import { Editor } from '../../json/editor.js';
import { type Path, parsePath } from '../../json/paths.js';
import { type Hit, Scanner } from '../../json/scanner.js';
import { endOfLine, INVALID, isDigit, textOf } from '../../json/tokens.js';
import { CENSOR, TextRedactor } from './text-redactor.js';

const [SECRET, MESSAGE, STACK, HEAD, RAW] = [0, 1, 2, 3, 4];
/** The fields in which ingest keeps what it could not parse. */
const TEXT_FIELDS: Path[] = ['msg', 'stack', 'head', 'rawBase64'].map((name, index) => ({
  steps: [name],
  slot: MESSAGE + index,
}));
/** How the records start that ingest makes of text. In an app's own record, `msg` is not searched. */
const TEXT_RECORD =
  /^\{(?:"level":"[^"]*",)?"time":(?:\d+|"[^"]*"),"(?:msg":|stream":"std|severity":"\w+","facility":)/;
const TEXT_RECORD_BYTES = 200;
const LETTER_L = 0x6c;

export class Redactor {
  readonly #isEmpty: boolean;
  readonly #scanner: Scanner;
  readonly #text: TextRedactor;
  readonly #editor = new Editor();
  /** Of the record being scanned: its start, whether it lost a value, and its text if that lost one. */
  #start = 0;
  #censored = false;
  #message: string | undefined;

  constructor(paths: readonly string[]) {
    const secrets = paths.map((path) => {
      const steps = parsePath(path);
      if (steps === undefined) throw new Error(`${JSON.stringify(path)} is not a field path`);
      return { steps, slot: SECRET, whole: true };
    });
    this.#isEmpty = paths.length === 0;
    this.#text = new TextRedactor(secrets);
    this.#scanner = new Scanner([...secrets, ...TEXT_FIELDS], { takeHits: () => this.#takeHits() });
  }

  /**
   * Gives `lines` itself when nothing matched, else as many lines in a buffer that lasts until the next call.
   * A line that is no record is searched as text.
   */
  redact(lines: Buffer): Buffer {
    if (this.#isEmpty) return lines;
    const editor = this.#editor.begin(lines);
    for (let start = 0; start < lines.length; ) {
      this.#start = start;
      this.#censored = false;
      this.#message = undefined;
      let end = this.#scanner.scan(lines, start);
      if (end !== INVALID) this.#takeHits();
      if (lines[end] !== NEWLINE) {
        const textStart = Math.max(start, end, editor.position);
        end = endOfLine(lines, textStart);
        const rest = lines.subarray(textStart, end);
        const redacted = this.#text.redact(rest, textStart > start);
        // In an inbox, a tab and the key follow the record.
        const isKey = textStart > start && lines[textStart - 1] === TAB && rest[0] === QUOTE;
        if (redacted !== rest && !isKey) editor.replace(textStart, end).copy(redacted);
      }
      start = end + 1;
    }
    return editor.finish();
  }

  #takeHits(): void {
    const { bytes, hits, hitCount } = this.#scanner;
    for (let index = 0; index < hitCount; index++) {
      const hit = hits[index];
      if (hit.slot === SECRET) {
        this.#editor.replace(hit.start, hit.end).literal(CENSOR);
        this.#censored = true;
      } else if (bytes[hit.start] !== QUOTE) continue;
      else if (hit.slot === RAW) this.#redactRaw(bytes, hit);
      else if (this.#holdsText(bytes, hit)) this.#redactText(bytes, hit);
    }
  }

  #holdsText(bytes: Buffer, { slot, start }: Hit): boolean {
    if (slot === HEAD) return start === this.#start + '{"head":'.length;
    if (slot === STACK) return true;
    // pino's records, with their numbered levels, are told apart by one byte.
    if (isDigit(bytes[this.#start + '{"level":'.length]) && bytes[this.#start + 2] === LETTER_L) return false;
    const headEnd = Math.min(start, this.#start + TEXT_RECORD_BYTES);
    return TEXT_RECORD.test(bytes.toString('latin1', this.#start, headEnd));
  }

  #redactText(bytes: Buffer, hit: Hit): void {
    if (!this.#text.mayHoldSecret(bytes, hit)) return;
    const text = Buffer.from(textOf(bytes, hit));
    const redacted = this.#text.redact(text, hit.slot === HEAD);
    if (redacted === text) return;
    this.#message = redacted.toString();
    this.#editor.replace(hit.start, hit.end).text(JSON.stringify(this.#message));
  }

  /** `rawBase64` holds the whole message again, after the fields that were made of it. */
  #redactRaw(bytes: Buffer, hit: Hit): void {
    const editor = this.#editor;
    if (this.#censored) editor.replace(hit.start, hit.end).literal(CENSOR);
    else if (this.#message !== undefined) {
      // A secret can be cut out of the bytes only where they are near enough to UTF-8 to read the same.
      const raw = this.#text.redact(Buffer.from(textOf(bytes, hit), 'base64'), false);
      if (raw.toString().endsWith(this.#message))
        editor.replace(hit.start, hit.end).text(`"${raw.toString('base64')}"`);
      else editor.removeField(hit);
    }
  }
}
