// Makes one record of what two formats of a list found. The inner fields take the place of `msg`, and of outer ones
// with their names. Their order depends only on the two records' names, so it is worked out once for two layouts.
import { CLOSE_BRACE, OPEN_BRACE } from '../../json/ascii.js';
import { type ByteWriter, Literal } from '../../json/byte-writer.js';
import type { Layout } from '../../json/layouts.js';
import { Scanner } from '../../json/scanner.js';
import { TOP_FIELDS } from '../../json/top-fields.js';
import type { Instant, TimeReader } from '../../record/time.js';
import { writeMilliseconds } from './pattern/values.js';

const MAX_ORDERS = 1000;
const MAX_HEADS = 1000;
const MAX_HEAD_LENGTH = 100;

interface Field {
  /** Its name, with a comma before and a colon after. */
  head: Literal;
  /** Whose hit is its value. Undefined for a time that neither record has. */
  scanner: Scanner | undefined;
  hit: number;
}

export class Merger {
  readonly #outer = new Scanner(TOP_FIELDS);
  readonly #inner = new Scanner(TOP_FIELDS);
  /** By the outer layout, then by the inner one, or null where there is no inner record. */
  readonly #orders = new Map<Layout, Map<Layout | null, Field[]>>();
  #orderCount = 0;
  readonly #heads = new Map<string, Literal>();

  constructor(private readonly times: TimeReader) {}

  /** `outer` and `inner` are where the two records start in `bytes`. */
  write(output: ByteWriter, bytes: Buffer, outer: number, inner: number | undefined, time?: Instant): void {
    this.#outer.scan(bytes, outer);
    const fields = this.#order(
      this.#outer.layout,
      inner === undefined ? null : this.#scanInner(bytes, inner, time),
    );
    const opening = output.length;
    for (let index = 0; index < fields.length; index++) {
      const { head, scanner, hit } = fields[index];
      if (!scanner && !time) continue;
      output.literal(head);
      if (scanner) output.copy(bytes, scanner.hits[hit].start, scanner.hits[hit].end);
      else if (time) writeMilliseconds(output, time);
    }
    if (output.length === opening) output.byte(OPEN_BRACE);
    output.bytes[opening] = OPEN_BRACE;
    output.byte(CLOSE_BRACE);
  }

  /** Gives the record's layout, unless a `time` that is none must be renamed to leave room for `time`. */
  #scanInner(bytes: Buffer, start: number, time: Instant | undefined): Layout | undefined {
    this.#inner.scan(bytes, start);
    let { layout, hits, hitCount } = this.#inner;
    for (let index = 0; time && index < hitCount; index++) {
      if (hits[index].name !== 'time' || this.times.readValue(bytes, hits[index])) continue;
      hits[index].name = 'timeText';
      layout = undefined;
    }
    return layout;
  }

  #order(outer: Layout | undefined, inner: Layout | null | undefined): Field[] {
    if (outer === undefined || inner === undefined) return this.#workOut(inner !== null);
    const known = this.#orders.get(outer)?.get(inner);
    if (known) return known;
    if (++this.#orderCount % MAX_ORDERS === 0) this.#orders.clear();
    const fields = this.#workOut(inner !== null);
    this.#orders.set(outer, (this.#orders.get(outer) ?? new Map()).set(inner, fields));
    return fields;
  }

  #workOut(hasInner: boolean): Field[] {
    const fields = new Map<string, Field>();
    const add = (name: string, scanner?: Scanner, hit = 0): void =>
      void fields.set(name, { head: this.#headOf(name), scanner, hit });
    const addAll = (scanner: Scanner): void => {
      for (let hit = 0; hit < scanner.hitCount; hit++) add(scanner.hits[hit].name, scanner, hit);
    };
    // The time stays first, as in any pattern's record.
    add('time');
    addAll(this.#outer);
    if (hasInner) {
      fields.delete('msg');
      addAll(this.#inner);
      // It stays last, since the redactor must know by then whether the record has a secret.
      const raw = fields.get('rawBase64');
      if (raw && fields.delete('rawBase64')) fields.set('rawBase64', raw);
    }
    return [...fields.values()];
  }

  #headOf(name: string): Literal {
    const head = this.#heads.get(name) ?? new Literal(`,${JSON.stringify(name)}:`);
    if (this.#heads.size < MAX_HEADS && name.length < MAX_HEAD_LENGTH) this.#heads.set(name, head);
    return head;
  }
}
