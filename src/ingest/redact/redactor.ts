// Replaces the values at some paths, and leaves every other byte as it is. It works on finished records, so the
// same code serves the top-level option, a queue's, an app's inbox and the showing of dead letters.
import { COMMA, NEWLINE, OPEN_BRACKET, QUOTE, TAB } from '../../json/ascii.js';
import { Editor } from '../../json/editor.js';
import { ANY, type Path, PathState, parsePath } from '../../json/paths.js';
import { Scanner } from '../../json/scanner.js';
import { byteSet, bytesOf, endOfLine, type Hit, INVALID, isDigit, textOf } from '../../json/tokens.js';
import { CENSOR, TextRedactor } from './text-redactor.js';

const [SECRET, MESSAGE, STACK, HEAD, RAW, PARSED_MESSAGE, PARSED] = [0, 1, 2, 3, 4, 5, 6];
/** The fields in which ingest keeps what it could not parse. */
const TEXT_FIELDS: Path[] = ['msg', 'stack', 'head', 'rawBase64'].map((name, index) => ({
  steps: [name],
  slot: MESSAGE + index,
}));
/** How the records start that ingest makes of text, also an event's, a container's and syslog's. Only their `msg` is searched. */
const TEXT_RECORD =
  /^\{(?:"level":"[^,]*",)?"time":(?:\d+,"msg":|"\[Redacted\]",|"[\dT:-]{19}\.\d{3,9}Z","msg":|"[^"]*","(?:stream":"|severity":"[^"]*","facility":))/;
/** A pattern's record starts with this and a number. All its strings are parts of a line of text, and are searched. */
const PARSED_RECORD = Buffer.from('{"time":');
const PARSED_FIELDS: Path[] = [
  { steps: ['rawBase64'], slot: RAW },
  { steps: ['msg'], slot: PARSED_MESSAGE },
  { steps: [ANY], slot: PARSED },
];
const TEXT_RECORD_BYTES = 200;
const LETTER_L = 0x6c;
/** In a JSON string, every secret has one of these before it. */
const BEFORE_SECRET = byteSet(/[\\=']/);
/** A secret field of a pretty-printed object. As a message's last line, its value may go on in the next message. */
const SECRET_LINE = /^[ \t]+"[^"]+" ?: ?"\[Redacted\]"$/;

const indentOf = (text: string): number => text.search(/[^ \t]|$/);

function isParsed(lines: Buffer, start: number): boolean {
  for (let at = 0; at < PARSED_RECORD.length; at++) if (lines[start + at] !== PARSED_RECORD[at]) return false;
  const value = start + PARSED_RECORD.length;
  return isDigit(lines[value]) || lines[value + 1] === OPEN_BRACKET;
}

/** Whether a record is a line of text that may be inside a pretty-printed secret, as only the lines before it can tell. */
export function mayContinueSecret(lines: Buffer, start: number): boolean {
  const head = lines.toString('latin1', start, start + TEXT_RECORD_BYTES);
  return TEXT_RECORD.test(head) && /"msg":"( |\\t)/.test(head);
}

export class Redactor {
  readonly #scanners: { plain: Scanner; parsed: Scanner };
  /** That of the record being scanned. */
  #scanner: Scanner;
  readonly #text: TextRedactor;
  readonly #hidesMessage: boolean;
  readonly #editor = new Editor();
  /** Of the record being scanned: its start, whether it lost a value, and its text if that lost one. */
  #start = 0;
  #censored = false;
  #message: string | undefined;
  /** Faulty or oversized pretty-printed JSON is several records. Those indented deeper than this are in a secret. */
  #secretIndent = Infinity;

  constructor(private readonly paths: readonly string[]) {
    const secrets = paths.map((path) => {
      const steps = parsePath(path);
      if (steps === undefined) throw new Error(`${JSON.stringify(path)} is not a field path`);
      return { steps, slot: SECRET, whole: true };
    });
    this.#hidesMessage = PathState.of(secrets).enter('msg').slot === SECRET;
    this.#text = new TextRedactor(secrets);
    const scannerOf = (fields: Path[]): Scanner =>
      new Scanner([...secrets, ...fields], { takeHits: () => this.#takeHits() });
    this.#scanners = { plain: scannerOf(TEXT_FIELDS), parsed: scannerOf(PARSED_FIELDS) };
    this.#scanner = this.#scanners.plain;
  }

  /**
   * Gives `lines` itself when nothing matched, else as many lines in a buffer that lasts until the next call.
   * A line that is no record is searched as text.
   */
  redact(lines: Buffer): Buffer {
    if (this.paths.length === 0) return lines;
    const editor = this.#editor.begin(lines);
    for (let start = 0; start < lines.length; ) {
      this.#start = start;
      this.#censored = false;
      this.#message = undefined;
      this.#scanner = isParsed(lines, start) ? this.#scanners.parsed : this.#scanners.plain;
      const end = this.#scanner.scan(lines, start);
      if (end !== INVALID) this.#takeHits();
      start =
        (lines[end] === NEWLINE ? end : this.#redactRest(lines, Math.max(start, end, editor.position))) + 1;
    }
    return editor.finish();
  }

  /** Searches the line from `start` on as text, and gives its end. */
  #redactRest(lines: Buffer, start: number): number {
    const end = endOfLine(lines, start);
    const followsRecord = start > this.#start;
    // In an inbox, a tab and the key follow the record.
    if (followsRecord && lines[start - 1] === TAB && lines[start] === QUOTE) return end;
    const rest = lines.subarray(start, end);
    const redacted = this.#text.redact(rest, followsRecord);
    if (redacted !== rest) this.#editor.replace(start, end).copy(redacted);
    return end;
  }

  #takeHits(): void {
    const { bytes, hits, hitCount } = this.#scanner;
    for (let index = 0; index < hitCount; index++) {
      const hit = hits[index];
      if (hit.slot === SECRET) this.#censor(hit);
      else if (bytes[hit.start] !== QUOTE) continue;
      else if (hit.slot === RAW) this.#redactRaw(bytes, hit);
      else if (this.#holdsText(bytes, hit)) this.#redactText(bytes, hit);
    }
  }

  #censor({ start, end }: Hit): void {
    this.#editor.replace(start, end).literal(CENSOR);
    this.#censored = true;
  }

  #holdsText(bytes: Buffer, { slot, start, end }: Hit): boolean {
    if (slot === HEAD) return start === this.#start + '{"head":'.length && bytes[end] !== COMMA;
    if (slot === STACK || slot === PARSED_MESSAGE || slot === PARSED) return true;
    // pino's records, with their numbered levels, are told apart by one byte.
    if (isDigit(bytes[this.#start + '{"level":'.length]) && bytes[this.#start + 2] === LETTER_L) return false;
    const headEnd = Math.min(start, this.#start + TEXT_RECORD_BYTES);
    return TEXT_RECORD.test(bytes.toString('latin1', this.#start, headEnd));
  }

  #redactText(bytes: Buffer, hit: Hit): void {
    if (this.#isAllSecret(bytes, hit)) return void this.#censor(hit);
    let at = hit.start;
    while (at < hit.end && BEFORE_SECRET[bytes[at]] === 0) at++;
    if (at === hit.end) return;
    const text = bytesOf(bytes, hit);
    const redacted = this.#text.redact(text, hit.slot === HEAD);
    if (redacted === text) return;
    this.#message = redacted.toString();
    const lastLine = this.#message.slice(this.#message.lastIndexOf('\n') + 1);
    if (hit.slot !== PARSED && SECRET_LINE.test(lastLine)) this.#secretIndent = indentOf(lastLine);
    this.#editor.replace(hit.start + 1, hit.end - 1).escaped(redacted, 0, redacted.length);
  }

  #isAllSecret(bytes: Buffer, hit: Hit): boolean {
    // The head of an oversized line is what would have been its `msg`.
    if (hit.slot === HEAD) return this.#hidesMessage;
    if (this.#secretIndent === Infinity || hit.slot === PARSED) return false;
    if (indentOf(`${bytesOf(bytes, hit)}`) <= this.#secretIndent) this.#secretIndent = Infinity;
    return this.#secretIndent !== Infinity;
  }

  /** `rawBase64` holds the whole message again, after the fields that were made of it. */
  #redactRaw(bytes: Buffer, hit: Hit): void {
    if (this.#censored) this.#censor(hit);
    else if (this.#message !== undefined) {
      // A secret can be cut out of the bytes only where they are near enough to UTF-8 to read the same.
      const raw = this.#text.redact(Buffer.from(textOf(bytes, hit), 'base64'), false);
      if (raw.toString().endsWith(this.#message))
        this.#editor.replace(hit.start, hit.end).text(`"${raw.toString('base64')}"`);
      else this.#editor.removeField(hit);
    }
  }
}
