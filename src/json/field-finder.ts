// Finds a record's fields by their dotted names. Where a field is repeated the last wins, as in JSON.parse,
// except for `level` and `name`: pino writes its own first, and a user's field must not hide it.
import { NO_SLOT, type Path } from './paths.js';
import { Scanner } from './scanner.js';
import { INVALID, type Span } from './tokens.js';

const FIRST_WINS = new Set(['level', 'name']);

/** One wanted field. Its span holds only when the finder `has` it. */
export interface Field extends Span {
  readonly name: string;
  /** The number of the last scan that found it. */
  foundIn: number;
  /** A bit for each group that it is in. */
  groups: number;
}

export class FieldFinder {
  readonly scanner: Scanner;
  readonly #fields: Field[];
  #scans = 0;
  #groupCount = 0;
  #foundGroups = 0;

  /** The containers on the way to `entered` are made parts of the layouts, but nothing is noted there. */
  constructor(names: readonly string[], entered: readonly Path['steps'][] = []) {
    // The objects on the way are wanted too: when one is repeated, what stood in it before no longer counts.
    const withParents = names.flatMap((name) =>
      name.split('.').map((_, depth, words) => words.slice(0, depth + 1).join('.')),
    );
    this.#fields = [...new Set(withParents)].map((name) => ({
      name,
      foundIn: -1,
      groups: 0,
      start: 0,
      end: 0,
    }));
    this.scanner = new Scanner(
      [
        ...this.#fields.map(({ name }, slot) => ({ steps: name.split('.'), slot })),
        ...entered.map((steps) => ({ steps, slot: NO_SLOT })),
      ],
      { takeHits: () => this.#takeHits() },
    );
  }

  /** One of the fields that were named at the start. */
  field(name: string): Field {
    return this.#fields.find((field) => field.name === name) as Field;
  }

  /** Whether the record last scanned has this field. */
  has(field: Field): boolean {
    return field.foundIn === this.#scans;
  }

  /** Gives a handle for `mayHaveAny`, which spares a look at each of many rare fields. */
  group(names: readonly string[]): number {
    const bit = 1 << this.#groupCount++;
    for (const name of names) this.field(name).groups |= bit;
    return bit;
  }

  mayHaveAny(group: number): boolean {
    return (this.#foundGroups & group) !== 0;
  }

  /** As `Scanner.scan`. An invalid record has no fields. */
  scan(bytes: Buffer, at: number): number {
    this.#scans++;
    this.#foundGroups = 0;
    const end = this.scanner.scan(bytes, at);
    if (end === INVALID) this.#scans++;
    else this.#takeHits();
    return end;
  }

  #takeHits(): void {
    const scan = this.#scans;
    const { hits, hitCount } = this.scanner;
    for (let index = 0; index < hitCount; index++) {
      const hit = hits[index];
      const field = this.#fields[hit.slot];
      if (field.foundIn === scan && field.start !== hit.start) {
        if (FIRST_WINS.has(field.name)) continue;
        this.#dropWithin(field);
      }
      this.#foundGroups |= field.groups;
      field.foundIn = scan;
      field.start = hit.start;
      field.end = hit.end;
    }
  }

  #dropWithin({ start, end }: Span): void {
    for (const field of this.#fields) if (field.start > start && field.start < end) field.foundIn = -1;
  }
}
