// The matches that a replay writes in one frame. They are copied, since a search reuses its buffers.
import { ByteWriter } from '../../json/byte-writer.js';
import type { Note } from '../../spool/frame.js';
import type { FrameBuilder } from '../../spool/frame-builder.js';
import type { Plan } from '../plans.js';
import type { Found } from './matches.js';
import type { Place } from './state.js';

/** An archive's id that this spool gave is stored as its number. */
function compactId(id: number | string | undefined, spoolId: string): number | string | undefined {
  if (typeof id !== 'string' || !id.startsWith(spoolId)) return id;
  const sequence = Number(id.slice(spoolId.length + 1));
  return Number.isSafeInteger(sequence) && sequence >= 0 && id === `${spoolId}-${sequence}` ? sequence : id;
}

export class Chunk {
  records = 0;
  /** Of its last record. */
  place: Place | undefined;
  readonly #bytes = new ByteWriter(0);
  readonly #ends: number[] = [];
  readonly #keys: string[] = [];
  readonly #ids: (number | string | undefined)[] = [];
  readonly #times: number[] = [];
  readonly #editedBy: (readonly string[])[] = [];

  get bytes(): number {
    return this.#bytes.length;
  }

  /** Takes matches from `from` on until it has `maxBytes`, and returns where it stopped. It takes at least one. */
  add(found: Found, from: number, maxBytes: number): number {
    const { matches, count } = found;
    const shift = this.bytes - matches.offset(from);
    let to = from;
    do {
      const at = this.records++;
      this.#keys[at] = matches.key(to);
      this.#ids[at] = found.id(to);
      this.#times[at] = found.acceptedAt(to);
      this.#editedBy[at] = found.editedBy(to);
      this.#ends[at] = matches.offset(++to) + shift;
    } while (to < count && matches.offset(to) + shift < maxBytes);
    this.#bytes.copy(matches.bytes, matches.offset(from), matches.offset(to));
    this.place = found.place(to - 1);
    return to;
  }

  /** Adds its records to `frame`, for that destination alone, and is then empty. */
  moveTo(frame: FrameBuilder, { destination, queue }: Plan, spoolId: string): void {
    const route = [destination];
    const notes: Note[] = [{ replayed: true }, { replayed: true, editedBy: queue }];
    const labels = notes.map(() => new Map<string, number>());
    const bytes = this.#bytes.written();
    for (let at = 0, start = 0; at < this.records; start = this.#ends[at++]) {
      const key = this.#keys[at];
      const kind = Number(this.#editedBy[at].includes(queue));
      let label = labels[kind].get(key);
      if (label === undefined) {
        label = frame.label(key, route, notes[kind]);
        labels[kind].set(key, label);
      }
      frame.add(bytes, start, this.#ends[at], label, {
        id: compactId(this.#ids[at], spoolId),
        acceptedAt: this.#times[at],
      });
    }
    this.#bytes.clear();
    this.records = 0;
  }
}
