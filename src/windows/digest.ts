// A keyed 128-bit digest of a list of values, which stands for a group wherever it is stored or compared.
// It chains Chaskey's permutation over the values, with the key added before and after. Without the key nobody can
// make two groups collide, and by chance two do once in 2^128. A hash from node:crypto costs more than all of routing.

const ROUNDS = 8;

/** Four words. */
export type Group = Int32Array;

/** Up to four bytes from `at`, with zeros past `end`. */
function wordAt(view: DataView, at: number, end: number): number {
  if (at + 4 <= end) return view.getInt32(at, true);
  let word = 0;
  for (let last = end - 1; last >= at; last--) word = (word << 8) | view.getUint8(last);
  return word;
}

export class Digest {
  readonly #state: Group = new Int32Array(4);

  constructor(private readonly key: readonly number[]) {}

  begin(): void {
    for (let index = 0; index < 4; index++) this.#state[index] = this.key[index];
  }

  /** The value's length and `kind`, from 0 to 3, go first, so that no two lists read alike. */
  add(kind: number, view: DataView, start: number, end: number): void {
    const state = this.#state;
    let a = state[0] ^ (((end - start) << 2) | kind);
    let b = state[1];
    let c = state[2];
    let d = state[3];
    for (let at = start; ; at += 16) {
      b ^= wordAt(view, at, end);
      c ^= wordAt(view, at + 4, end);
      d ^= wordAt(view, at + 8, end);
      for (let round = 0; round < ROUNDS; round++) {
        a = (a + b) | 0;
        b = ((b << 5) | (b >>> 27)) ^ a;
        a = (a << 16) | (a >>> 16);
        c = (c + d) | 0;
        d = ((d << 8) | (d >>> 24)) ^ c;
        a = (a + d) | 0;
        d = ((d << 13) | (d >>> 19)) ^ a;
        c = (c + b) | 0;
        b = ((b << 7) | (b >>> 25)) ^ c;
        c = (c << 16) | (c >>> 16);
      }
      if (at + 12 >= end) break;
      a ^= wordAt(view, at + 12, end);
    }
    state[0] = a;
    state[1] = b;
    state[2] = c;
    state[3] = d;
  }

  /** The result lasts until the next `begin`. */
  finish(): Group {
    for (let index = 0; index < 4; index++) this.#state[index] ^= this.key[index];
    return this.#state;
  }
}
