// Gives each record its key, and notes where the fields stand that the router needs.
import { NEWLINE, RETURN } from '../json/ascii.js';
import { type Field, FieldFinder } from '../json/field-finder.js';
import type { Path } from '../json/paths.js';
import type { Scanner } from '../json/scanner.js';
import { INVALID } from '../json/tokens.js';
import { MAX_KEY_BYTES, wordRules } from '../record/key.js';
import { type BuiltKey, KEY_FIELD, KeyBuilder } from '../record/key-builder.js';
import { type Levels, STANDARD_LEVELS } from '../record/levels.js';
import type { KeyingOptions, KeyOption } from '../record/options.js';
import { OWN_TIME_FIELDS, OwnTime } from '../record/own-time.js';
import type { Records } from '../record/records.js';
import type { Advise, Envelope } from './input.js';
import { RecordTable } from './record-table.js';

const BAD_KEY = `a ${KEY_FIELD} is not a string of 1 to ${MAX_KEY_BYTES} bytes; such records are keyed by their fields`;

/** Follows the scan of a batch, for edits that are to share it. */
export interface Watcher {
  paths: readonly Path['steps'][];
  note(index: number, scanner: Scanner): void;
}

export interface KeySettings {
  key: KeyOption;
  source: KeyingOptions;
  levels: Levels;
  /** Those of the router, or of some steps. */
  fields: readonly string[];
  /** Whether to note each record's own time. */
  notesTimes?: boolean | undefined;
  advise: Advise;
  watcher?: Watcher;
}

export class KeyReader {
  readonly #finder: FieldFinder;
  readonly builder: KeyBuilder;
  readonly #table: RecordTable;
  readonly #keyField: Field | undefined;
  readonly #routerFields: readonly Field[];
  readonly #time: OwnTime | undefined;

  constructor(private readonly settings: KeySettings) {
    const { key, source, levels, fields, notesTimes, watcher } = settings;
    const rules = wordRules(key, source);
    const wordFields = rules.flatMap((rule) => [...rule.fields, ...rule.fallbackFields]);
    const timeFields = notesTimes ? OWN_TIME_FIELDS : [];
    this.#finder = new FieldFinder([...wordFields, ...fields, ...timeFields, KEY_FIELD], watcher?.paths);
    this.#time = notesTimes ? new OwnTime(this.#finder) : undefined;
    this.builder = new KeyBuilder(rules, this.#finder, levels);
    this.#table = new RecordTable(fields.length);
    this.#keyField = source.trustKey ? this.#finder.field(KEY_FIELD) : undefined;
    this.#routerFields = fields.map((name) => this.#finder.field(name));
  }

  /** Undefined if some line is not a JSON object with a bare newline after it. */
  read(lines: Buffer, key: Envelope['key']): Records | undefined {
    const { watcher } = this.settings;
    this.#table.clear();
    for (let start = 0, index = 0; start < lines.length; index++) {
      const end = this.#finder.scan(lines, start);
      if (end === INVALID || lines[end] !== NEWLINE || lines[end - 1] === RETURN) return undefined;
      start = end + 1;
      watcher?.note(index, this.#finder.scanner);
      this.#add(typeof key === 'object' ? key[index] : key, start);
    }
    return this.#table.records(lines, this.settings.levels);
  }

  /** Adds the record last scanned, which ends at `end`. */
  #add(givenKey: string | undefined, end: number): void {
    const table = this.#table;
    const fields = this.#routerFields;
    if (givenKey === undefined) {
      const built = this.builder.build();
      table.add(end, table.indexOfBuilt(this.#trustedKey() ?? built));
    } else {
      if (fields.length > 0) this.builder.build(); // It finds the field that holds the level.
      table.add(end, table.indexOf(givenKey));
    }
    if (this.#time !== undefined) table.setTime(this.#time.milliseconds());
    for (let index = 0; index < fields.length; index++) {
      const field = fields[index].name === 'level' ? this.builder.levelField : fields[index];
      if (field !== undefined && this.#finder.has(field)) table.setSpan(index, field.start, field.end);
      else table.setSpan(index, field === undefined ? this.#dialectPlace() : 0, 0);
    }
  }

  #dialectPlace(): number {
    return STANDARD_LEVELS.indexOf(this.builder.dialectLevel ?? '') + 1;
  }

  #trustedKey(): BuiltKey | undefined {
    if (this.#keyField === undefined || !this.#finder.has(this.#keyField)) return undefined;
    const key = this.builder.given(this.#keyField);
    if (key === undefined) this.settings.advise(KEY_FIELD, BAD_KEY);
    return key;
  }
}
