// Turns a source's lines into keyed records. A line that is a JSON object stays as it is, byte for byte, unless
// the config asks for a change, and a batch of such lines is not even copied.
import { isUtf8 } from 'node:buffer';
import type { Reporter } from '../support/reporter.js';
import { Additions } from './additions.js';
import { NEWLINE, OPEN_BRACE, QUOTE, RETURN } from './ascii.js';
import { ByteWriter } from './byte-writer.js';
import { type Field, FieldFinder } from './field-finder.js';
import { MAX_KEY_BYTES, wordRules } from './key.js';
import { type BuiltKey, KEY_FIELD, KeyBuilder } from './key-builder.js';
import { Levels } from './levels.js';
import type { KeyingOptions, KeyOption } from './options.js';
import { fillPlaceholders } from './placeholders.js';
import { RecordTable } from './record-table.js';
import type { Envelope, Records } from './records.js';
import { Redactor } from './redactor.js';
import { endOfLine, INVALID, skipBlanks, skipBom } from './tokens.js';
import { Wrapper } from './wrap.js';

export interface ReaderSettings {
  key: KeyOption;
  levels: Readonly<Record<string, number>>;
  redact: readonly string[];
  source: KeyingOptions;
  /** The fields whose values the router needs. */
  fields: readonly string[];
  report: Reporter;
}

const NOT_UTF8 =
  "some bytes are not UTF-8 and were kept as they are (a text line's in rawBase64); set the source's `encoding` option, such as latin1 or utf-16le";
const NEARLY_JSON =
  'some lines start like JSON but are not valid (NaN, a trailing comma, a cut end); they are kept as text, and their fields give no key';
const BAD_KEY = `a ${KEY_FIELD} is not a string of 1 to ${MAX_KEY_BYTES} bytes; such records are keyed by their fields`;

const withoutReturn = (lines: Buffer, end: number): number => (lines[end - 1] === RETURN ? end - 1 : end);
const firstStep = (name: string): string => name.split('.')[0];

export class RecordReader {
  readonly #report: Reporter;
  readonly #levels: Levels;
  readonly #finder: FieldFinder;
  readonly #keys: KeyBuilder;
  readonly #redactor: Redactor | undefined;
  readonly #table: RecordTable;
  readonly #keyField: Field | undefined;
  readonly #routerFields: readonly Field[];
  readonly #wrapper: Wrapper;
  readonly #additions: Additions;
  /** An added field may change a record's key or its queues. */
  readonly #additionsSteer: boolean;
  readonly #output = new ByteWriter(0);
  #file: string | undefined;

  constructor({ key, levels, redact, source, fields, report }: ReaderSettings) {
    const rules = wordRules(key, source);
    this.#report = report;
    this.#levels = new Levels({ ...levels, ...source.levels });
    const steering = [...rules.flatMap((rule) => [...rule.fields, ...rule.weakFields]), ...fields, KEY_FIELD];
    const added = Object.keys(source.addFields);
    this.#finder = new FieldFinder([...steering, ...added]);
    this.#keys = new KeyBuilder(rules, this.#finder, this.#levels);
    this.#redactor = redact.length > 0 ? new Redactor(redact) : undefined;
    this.#wrapper = new Wrapper(this.#levels);
    this.#additions = new Additions(source.addFields, this.#finder, this.#redactor);
    this.#additionsSteer = added.some((name) => steering.map(firstStep).includes(firstStep(name)));
    this.#table = new RecordTable(fields.length);
    this.#keyField = source.trustKey ? this.#finder.field(KEY_FIELD) : undefined;
    this.#routerFields = fields.map((name) => this.#finder.field(name));
    this.#setFile(undefined);
  }

  read(input: Buffer, { key, file }: Envelope = {}): Records {
    if (file !== this.#file) this.#setFile(file);
    const lines = this.#redactor?.redact(input) ?? input;
    const isText = isUtf8(lines);
    if (!isText) this.#warn('encoding', NOT_UTF8);
    this.#wrapper.load(lines, isText);
    const output = this.#output;
    output.clear();
    this.#table.clear();

    // The lines from `copied` to `start` are records as they stand. They are copied only if a later one is not.
    let copied = 0;
    for (let start = 0, line = 0; start < lines.length; line++) {
      const givenKey = typeof key === 'object' ? key[line] : key;
      const end = this.#finder.scan(lines, start);
      const isObject = end !== INVALID && lines[end] === NEWLINE;
      if (isObject && lines[end - 1] !== RETURN && this.#additions.isEmpty) {
        start = end + 1;
        this.#take(givenKey, output.length - copied, start);
      } else {
        output.copy(lines, copied, start);
        start = copied =
          (isObject ? this.#amend(lines, start, end, givenKey) : this.#readOther(lines, start, givenKey)) + 1;
      }
    }
    if (copied === 0) return this.#table.records(lines, this.#levels);
    output.copy(lines, copied);
    return this.#table.records(output.written(), this.#levels);
  }

  /** Takes the object just scanned, without a CR and with the added fields. Gives the end of its line. */
  #amend(lines: Buffer, start: number, end: number, givenKey: string | undefined): number {
    const output = this.#output;
    const at = output.length;
    output.copy(lines, start, withoutReturn(lines, end));
    this.#additions.appendTo(output);
    output.byte(NEWLINE);
    if (this.#additionsSteer) this.#takeWritten(at, givenKey);
    else this.#take(givenKey, at - start, output.length - at + start);
    return end;
  }

  /** Takes a line that did not scan: a blank one, an object after a BOM, or text. Gives its end. */
  #readOther(lines: Buffer, lineStart: number, givenKey: string | undefined): number {
    const end = endOfLine(lines, lineStart);
    const start = skipBom(lines, lineStart);
    if (skipBlanks(lines, start) === end) return end;
    if (start > lineStart && this.#finder.scan(lines, start) === end)
      return this.#amend(lines, start, end, givenKey);

    if (lines[start] === OPEN_BRACE && lines[start + 1] === QUOTE) this.#warn('json', NEARLY_JSON);
    const output = this.#output;
    const at = output.length;
    this.#wrapper.wrap(output, start, withoutReturn(lines, end), this.#keys.defaultLevel);
    if (!this.#additions.isEmpty) {
      this.#finder.scan(output.bytes, at);
      this.#additions.appendTo(output);
    }
    if (this.#redactor !== undefined) {
      const record = this.#redactor.redact(output.written().subarray(at));
      output.length = at;
      output.copy(record);
    }
    output.byte(NEWLINE);
    this.#takeWritten(at, givenKey);
    return end;
  }

  #takeWritten(at: number, givenKey: string | undefined): void {
    this.#finder.scan(this.#output.bytes, at);
    this.#take(givenKey, 0, this.#output.length);
  }

  /** Notes the record last scanned, which ends at `end`. `shift` turns its offsets into those of the batch. */
  #take(givenKey: string | undefined, shift: number, end: number): void {
    const table = this.#table;
    const fields = this.#routerFields;
    if (givenKey === undefined) {
      const built = this.#keys.build();
      table.add(end + shift, table.indexOfBuilt(this.#trustedKey() ?? built));
    } else {
      if (fields.length > 0) this.#keys.build(); // It finds the field that holds the level.
      table.add(end + shift, table.indexOf(givenKey));
    }
    for (let index = 0; index < fields.length; index++) {
      const field = fields[index].name === 'level' ? this.#keys.levelField : fields[index];
      if (field !== undefined && this.#finder.has(field))
        table.setSpan(index, field.start + shift, field.end + shift);
      else table.setSpan(index, 0, 0);
    }
  }

  #trustedKey(): BuiltKey | undefined {
    if (this.#keyField === undefined || !this.#finder.has(this.#keyField)) return undefined;
    const key = this.#keys.given(this.#keyField);
    if (key === undefined) this.#warn(KEY_FIELD, BAD_KEY);
    return key;
  }

  #setFile(file: string | undefined): void {
    const fill = (template: string): string => fillPlaceholders(template, file);
    this.#file = file;
    this.#keys.setDefaults(fill);
    this.#additions.fill(fill);
  }

  #warn(topic: string, message: string): void {
    const origin = this.#file ?? 'input';
    this.#report.advise(topic, origin, `${origin}: ${message}`);
  }
}
