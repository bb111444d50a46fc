// Records are alike: one program writes the same names and brackets, line after line, around other values.
// A layout is that fixed text, cut into the prefixes that stand before each value (the last has none):
//
//   {"level":   30   ,"req":{"url":   "/"   },"ids":   [1,2]   }
//
// Text that has a valid record's prefixes, with a valid value between each two, is valid too and has the same
// fields. So comparing prefixes checks a record and finds its fields, with no grammar to follow.
import { INVALID } from './ascii.js';
import { skipContainer } from './containers.js';
import { MAX_PREFIXES, type Prefix } from './prefixes.js';
import { type Hit, skipScalar } from './tokens.js';

const MAX_ALTERNATIVES = 64;
const MAX_NODES = 16_384;
/** After a record that could not be learnt, so many more are not tried. */
const BACKOFF_RECORDS = 256;
/** After so many of those, all is forgotten, in case the input has changed. */
const MAX_FAILURES = 512;
/** How many levels of objects a layout spells out. `flat` is for records with ids as names, such as {"by":{"u7":1}}. */
const DEPTH = { usual: 4, flat: 1 };
/** Layouts turn flat after so many failures in a row, with fewer than so many matches before each. */
const STREAK = { failures: 4, matches: 8 * BACKOFF_RECORDS };

/** Where a wanted value starts and ends, each as a distance from the start of some prefix. */
export interface Mark {
  slot: number;
  name: string;
  startPrefix: number;
  start: number;
  endPrefix: number;
  end: number;
}

/** The same object for all the records of one layout. */
export interface Layout {
  readonly prefixCount: number;
  /** No array or object stands between two prefixes, so every name and blank is a part of one. */
  readonly holdsOnlyScalars: boolean;
  readonly marks: readonly Mark[];
}

/** One prefix, in a tree of all the layouts that start alike. */
class LayoutNode {
  readonly length: number = 0;
  /** Its first and last eight bytes, which may overlap. Doubles are the widest words that cost no allocation. */
  readonly first: number = 0.5;
  readonly last: number = 0.5;
  /** The words between those. */
  readonly middle: number[] = [];
  /** A prefix of fewer than eight bytes: its first and last half. */
  readonly head: number = 0;
  readonly tail: number = 0;
  readonly opener: number = 0;
  /** What follows its value. */
  next: LayoutNode | undefined = undefined;
  /** What else may stand in its place. */
  other: LayoutNode | undefined = undefined;
  /** On a record's last prefix, which has no value. */
  layout: Layout | undefined = undefined;

  constructor(
    readonly text: string,
    view: DataView,
    { start, end, opener }: Prefix,
  ) {
    this.length = end - start;
    this.opener = opener;
    if (this.length >= 8) {
      this.first = view.getFloat64(start, true);
      this.last = view.getFloat64(end - 8, true);
      for (let at = start + 8; at < end - 8; at += 8) this.middle.push(view.getFloat64(at, true));
    } else if (this.length >= 4) {
      this.head = view.getInt32(start, true);
      this.tail = view.getInt32(end - 4, true);
    } else {
      this.head = view.getUint8(start) | (view.getUint8(start + (this.length >> 1)) << 8);
      this.tail = view.getUint8(end - 1);
    }
  }
}

export class Layouts {
  /** After a match: where each prefix stood, and which layout it was. */
  readonly prefixStarts = new Int32Array(MAX_PREFIXES);
  matched: Layout = { prefixCount: 0, holdsOnlyScalars: true, marks: [] };
  depth = DEPTH.usual;
  #first: LayoutNode | undefined = undefined;
  #nodes = 0;
  #backoff = 0;
  #failures = 0;
  #streak = 0;
  /** Since the last failure. */
  #matches = 0;

  constructor(private readonly multiline: boolean) {}

  /** The offset after the object at `at`, or INVALID if it has no known layout or is not valid. */
  match(bytes: Buffer, view: DataView, at: number): number {
    const { prefixStarts } = this;
    const size = bytes.length;
    let node = this.#first;
    // The comparison is written out here. As a call it leaves this method small enough for V8 to move into its
    // caller, which then has no budget left to take in the rest, and the scan is much slower.
    for (let prefix = 0; node !== undefined; ) {
      const { length } = node;
      let end = (at + length) | 0;
      let matches = end <= size;
      if (matches && length >= 8) {
        matches =
          view.getFloat64(at, true) === node.first && view.getFloat64((end - 8) | 0, true) === node.last;
        for (let from = 8; matches && from < length - 8; from += 8)
          matches = view.getFloat64((at + from) | 0, true) === node.middle[(from >> 3) - 1];
      } else if (matches && length >= 4) {
        matches = view.getInt32(at, true) === node.head && view.getInt32(end - 4, true) === node.tail;
      } else if (matches) {
        matches =
          (bytes[at] | (bytes[at + (length >> 1)] << 8)) === node.head && bytes[end - 1] === node.tail;
      }
      if (matches) {
        prefixStarts[prefix] = at;
        if (node.layout !== undefined) {
          this.matched = node.layout;
          this.#matches = (this.#matches + 1) | 0;
          return end;
        }
        if (node.opener === 0) end = skipScalar(bytes, view, end);
        else end = bytes[end] === node.opener ? skipContainer(bytes, view, end, this.multiline) : INVALID;
        if (end !== INVALID) {
          at = end;
          prefix = (prefix + 1) | 0;
          node = node.next;
          continue;
        }
      }
      node = node.other;
    }
    return INVALID;
  }

  /** Whether the record that has just failed to match is worth learning. */
  wantsMore(): boolean {
    if (this.#backoff === 0) return true;
    this.#backoff--;
    return false;
  }

  /** Remembers the layout of a valid record, whose wanted values are `hits`. */
  learn(bytes: Buffer, view: DataView, prefixes: readonly Prefix[] | undefined, hits: readonly Hit[]): void {
    const last = prefixes && this.#nodes < MAX_NODES ? this.#insert(bytes, view, prefixes) : undefined;
    if (prefixes && last) {
      last.layout = {
        prefixCount: prefixes.length,
        holdsOnlyScalars: prefixes.every(({ opener }) => opener === 0),
        marks: hits.map((hit) => markOf(hit, prefixes)),
      };
      return;
    }
    this.#backoff = BACKOFF_RECORDS;
    this.#streak = this.#matches < STREAK.matches ? this.#streak + 1 : 0;
    this.#matches = 0;
    if (this.#streak === STREAK.failures && this.depth === DEPTH.usual) this.#restart(DEPTH.flat);
    else if (++this.#failures === MAX_FAILURES) this.#restart(DEPTH.usual);
  }

  #restart(depth: number): void {
    this.depth = depth;
    this.#first = undefined;
    this.#nodes = this.#failures = this.#streak = 0;
  }

  /** Gives the last prefix's node, or undefined where too many layouts branch at one node. */
  #insert(bytes: Buffer, view: DataView, prefixes: readonly Prefix[]): LayoutNode | undefined {
    let previous: LayoutNode | undefined;
    for (const prefix of prefixes) {
      let node = previous ? previous.next : this.#first;
      let before: LayoutNode | undefined;
      const text = bytes.toString('latin1', prefix.start, prefix.end);
      for (let tried = 0; node && (node.text !== text || node.opener !== prefix.opener); node = node.other) {
        if (++tried === MAX_ALTERNATIVES) return undefined;
        before = node;
      }
      if (!node) {
        node = new LayoutNode(text, view, prefix);
        this.#nodes++;
        if (before) before.other = node;
        else if (previous) previous.next = node;
        else this.#first = node;
      }
      previous = node;
    }
    return previous;
  }
}

function markOf({ slot, name, start, end }: Hit, prefixes: readonly Prefix[]): Mark {
  const startPrefix = prefixes.findLastIndex((prefix) => prefix.start <= start);
  const endPrefix = prefixes.findLastIndex((prefix) => prefix.start <= end);
  return {
    slot,
    name,
    startPrefix,
    start: start - prefixes[startPrefix].start,
    endPrefix,
    end: end - prefixes[endPrefix].start,
  };
}
