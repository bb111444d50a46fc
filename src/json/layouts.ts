// Records are alike: one program writes the same names and brackets, line after line, around other values.
// A layout is that fixed text, cut into the leads that stand before each value:
//
//   {"level":   30   ,"req":{"url":   "/"   },"ids":   [1,2]   }
//
// Text that has a valid record's leads, with a valid value between each two, is valid too and has the same
// fields. So comparing leads checks a record and finds its fields, with no grammar to follow.
import { INVALID } from './ascii.js';
import { skipContainer } from './containers.js';
import { type Lead, MAX_LEADS } from './leads.js';
import type { Hit } from './scanner.js';
import { skipScalar } from './tokens.js';

const MAX_ALTERNATIVES = 64;
const MAX_STEPS = 16_384;
/** After a record that could not be learnt, so many more are not tried. */
const REST = 256;
/** After so many of those, all is forgotten, in case the input has changed. */
const MAX_REFUSALS = 512;

/** Where a wanted value starts and ends, each as a distance from the start of some lead. */
export interface Mark {
  slot: number;
  name: string;
  startLead: number;
  start: number;
  endLead: number;
  end: number;
}

/** One lead, in a tree of all the layouts that start alike. */
class Step {
  readonly length: number = 0;
  /** Its first and last eight bytes, which may overlap. Doubles are the widest words that cost no allocation. */
  readonly first: number = 0.5;
  readonly last: number = 0.5;
  /** The words between those. */
  readonly middle: number[] = [];
  /** A lead of fewer than eight bytes: its first and last half. */
  readonly head: number = 0;
  readonly tail: number = 0;
  readonly opener: number = 0;
  /** What follows its value. */
  next: Step | undefined = undefined;
  /** What else may stand in its place. */
  other: Step | undefined = undefined;
  /** On a record's last lead, which has no value. */
  marks: readonly Mark[] | undefined = undefined;

  constructor(
    readonly text: string,
    view: DataView,
    { start, end, opener }: Lead,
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
  /** After a match: where each lead stood, and the layout's wanted values. */
  readonly leadStarts = new Int32Array(MAX_LEADS);
  marks: readonly Mark[] = [];
  #first: Step | undefined = undefined;
  #steps = 0;
  #resting = 0;
  #refusals = 0;

  constructor(private readonly multiline: boolean) {}

  /** The offset after the object at `at`, or INVALID if it has no known layout or is not valid. */
  match(bytes: Buffer, view: DataView, at: number): number {
    const { leadStarts } = this;
    const size = bytes.length;
    let step = this.#first;
    // The comparison is written out here. As a call it leaves this method small enough for V8 to move into its
    // caller, which then has no budget left to take in the rest, and the scan is much slower.
    for (let lead = 0; step !== undefined; ) {
      const { length } = step;
      let end = (at + length) | 0;
      let stands = end <= size;
      if (stands && length >= 8) {
        stands =
          view.getFloat64(at, true) === step.first && view.getFloat64((end - 8) | 0, true) === step.last;
        for (let from = 8; stands && from < length - 8; from += 8)
          stands = view.getFloat64((at + from) | 0, true) === step.middle[(from >> 3) - 1];
      } else if (stands && length >= 4) {
        stands = view.getInt32(at, true) === step.head && view.getInt32(end - 4, true) === step.tail;
      } else if (stands) {
        stands = (bytes[at] | (bytes[at + (length >> 1)] << 8)) === step.head && bytes[end - 1] === step.tail;
      }
      if (stands) {
        leadStarts[lead] = at;
        if (step.marks !== undefined) {
          this.marks = step.marks;
          return end;
        }
        if (step.opener === 0) end = skipScalar(bytes, view, end);
        else end = bytes[end] === step.opener ? skipContainer(bytes, view, end, this.multiline) : INVALID;
        if (end !== INVALID) {
          at = end;
          lead = (lead + 1) | 0;
          step = step.next;
          continue;
        }
      }
      step = step.other;
    }
    return INVALID;
  }

  /** Whether the record that has just failed to match is worth learning. */
  wantsMore(): boolean {
    if (this.#resting === 0) return true;
    this.#resting--;
    return false;
  }

  /** Remembers the layout of a valid record, whose wanted values are `hits`. */
  learn(bytes: Buffer, view: DataView, leads: readonly Lead[] | undefined, hits: readonly Hit[]): void {
    const last = leads && this.#steps < MAX_STEPS ? this.#insert(bytes, view, leads) : undefined;
    if (leads && last) {
      last.marks = hits.map((hit) => markOf(hit, leads));
      return;
    }
    this.#resting = REST;
    if (++this.#refusals < MAX_REFUSALS) return;
    this.#first = undefined;
    this.#steps = this.#refusals = 0;
  }

  /** Gives the last lead's step, or undefined where too many layouts part at one place. */
  #insert(bytes: Buffer, view: DataView, leads: readonly Lead[]): Step | undefined {
    let previous: Step | undefined;
    for (const lead of leads) {
      let step = previous ? previous.next : this.#first;
      let before: Step | undefined;
      const text = bytes.toString('latin1', lead.start, lead.end);
      for (let tried = 0; step && (step.text !== text || step.opener !== lead.opener); step = step.other) {
        if (++tried === MAX_ALTERNATIVES) return undefined;
        before = step;
      }
      if (!step) {
        step = new Step(text, view, lead);
        this.#steps++;
        if (before) before.other = step;
        else if (previous) previous.next = step;
        else this.#first = step;
      }
      previous = step;
    }
    return previous;
  }
}

function markOf({ slot, name, start, end }: Hit, leads: readonly Lead[]): Mark {
  const startLead = leads.findLastIndex((lead) => lead.start <= start);
  const endLead = leads.findLastIndex((lead) => lead.start <= end);
  return {
    slot,
    name,
    startLead,
    start: start - leads[startLead].start,
    endLead,
    end: end - leads[endLead].start,
  };
}
