// One pass over a record's bytes that checks them and finds the values at some paths.
// Invariant: it accepts exactly the objects that JSON.parse accepts, at any depth.
//
// Only the first record of each layout is parsed by the grammar. The rest are matched against it: see layouts.ts.
import { CLOSE_BRACE, COMMA, INVALID, NEWLINE, OPEN_BRACE } from './ascii.js';
import { ByteCache } from './byte-cache.js';
import { closerOf, opensContainer, skipContainer, skipName } from './containers.js';
import { Layouts } from './layouts.js';
import { NO_SLOT, type Path, PathState } from './paths.js';
import { findPrefixes } from './prefixes.js';
import { type Hit, skipBlanks, skipScalar, skipString, textOf, viewOf } from './tokens.js';

/** The scope of a member that no path leads into. */
const DEAD_END = 0;
/** One record can have millions of hits, so they are handed over this many at a time. */
const MAX_HITS = 4096;

interface ScannerOptions {
  /** Line breaks may stand between tokens. */
  multiline?: boolean;
  /**
   * Called in mid-record to take the hits so far. Those whose `end` is INVALID are still open,
   * and come again; the others are then dropped.
   */
  takeHits?: () => void;
}

/** A field or an array element, as it was met before. */
interface Member {
  name: string;
  state: PathState;
  slot: number;
  /** The cache scope of the fields inside it. */
  scope: number;
  elements: Member[] | undefined;
}

export class Scanner {
  /** The values found in the last record, in the order of their starts. Only the first `hitCount` are its own. */
  readonly hits: Hit[] = [];
  hitCount = 0;
  /** After INVALID: an offset in the object, between two tokens, up to which it was valid. */
  brokeAt = 0;
  /** The buffer that was last scanned, and a view of it. */
  bytes: Buffer = Buffer.alloc(0);
  view: DataView = viewOf(this.bytes);

  readonly #top: PathState;
  readonly #multiline: boolean;
  readonly #takeHits: (() => void) | undefined;
  readonly #members = new ByteCache<Member>();
  readonly #layouts: Layouts;
  /** The start and end of each object or array in the last parse that no path leads into. */
  #deadEnds: number[] = [];
  /** The record being parsed has too many parts for its layout to be learnt. */
  #isHuge = false;
  #scopes = 0;
  #root: Member;

  constructor(paths: readonly Path[], { multiline = false, takeHits }: ScannerOptions = {}) {
    this.#takeHits = takeHits;
    this.#top = new PathState(paths);
    this.#multiline = multiline;
    this.#layouts = new Layouts(multiline);
    this.#root = this.#member('', this.#top);
  }

  /** Scans the object at `at`. Gives the offset after it and the blanks that follow, or INVALID. */
  scan(bytes: Buffer, at: number): number {
    this.hitCount = 0;
    if (bytes[at] !== OPEN_BRACE) at = skipBlanks(bytes, at, this.#multiline);
    if (bytes[at] !== OPEN_BRACE) return INVALID;
    if (bytes !== this.bytes) {
      this.bytes = bytes;
      this.view = viewOf(bytes);
    }
    let end = this.#layouts.match(bytes, this.view, at);
    if (end !== INVALID) this.#hitMarks();
    else end = this.#parse(at);
    if (end === INVALID) return INVALID;
    return bytes[end] === NEWLINE && !this.#multiline ? end : this.#skipBlanks(end);
  }

  #hitMarks(): void {
    const { marks, prefixStarts } = this.#layouts;
    for (let index = 0; index < marks.length; index++) {
      const { slot, name, startPrefix, start, endPrefix, end } = marks[index];
      this.#hit(slot, name, prefixStarts[startPrefix] + start, prefixStarts[endPrefix] + end);
    }
  }

  #parse(start: number): number {
    if (this.#members.full) this.#forget();
    this.#deadEnds = [];
    this.#isHuge = false;
    const end = this.#readValue(this.#root, start);
    if (end !== INVALID && !this.#isHuge && this.#layouts.wantsMore()) {
      const prefixes = findPrefixes(this.bytes, this.view, { start, end }, this.#deadEnds);
      this.#layouts.learn(this.bytes, this.view, prefixes, this.hits.slice(0, this.hitCount));
    }
    return end;
  }

  /** It recurses only as deep as the paths are long. */
  #readValue(member: Member, at: number): number {
    const { bytes, view } = this;
    const hit = member.slot === NO_SLOT ? undefined : this.#hit(member.slot, member.name, at, INVALID);
    let end: number;
    this.brokeAt = at;
    if (!opensContainer(bytes[at])) end = skipScalar(bytes, view, at);
    else if (member.scope !== DEAD_END) end = this.#readContainer(member, at);
    else {
      end = skipContainer(bytes, view, at, this.#multiline);
      if (this.#deadEnds.length < MAX_HITS) this.#deadEnds.push(at, end);
      else this.#isHuge = true;
    }
    if (hit !== undefined) hit.end = end;
    return end;
  }

  #readContainer(owner: Member, opening: number): number {
    const { bytes, view } = this;
    const closer = closerOf(bytes[opening]);
    let at = this.#skipBlanks(opening + 1);
    if (bytes[at] === closer) return at + 1;
    for (let index = 0; ; index++) {
      const value = closer === CLOSE_BRACE ? skipName(bytes, view, at, this.#multiline) : at;
      if (value === INVALID) return INVALID;
      const member = closer === CLOSE_BRACE ? this.#field(owner, at, value) : this.#element(owner, index);
      at = this.#readValue(member, value);
      if (at === INVALID) return INVALID;
      if (this.hitCount >= MAX_HITS && this.#takeHits) this.#handOverHits(this.#takeHits);
      at = this.brokeAt = this.#skipBlanks(at);
      if (bytes[at] !== COMMA) return bytes[at] === closer ? at + 1 : INVALID;
      at = this.#skipBlanks(at + 1);
    }
  }

  #handOverHits(take: () => void): void {
    take();
    const open = this.hits.slice(0, this.hitCount).filter(({ end }) => end === INVALID);
    this.hits.splice(0, this.hits.length, ...open);
    this.hitCount = open.length;
    this.#isHuge = true;
  }

  #hit(slot: number, name: string, start: number, end: number): Hit {
    if (this.hitCount === this.hits.length) this.hits.push({ slot, name, start, end });
    const hit = this.hits[this.hitCount++];
    hit.slot = slot;
    hit.name = name;
    hit.start = start;
    hit.end = end;
    return hit;
  }

  #element(owner: Member, position: number): Member {
    const index = Math.min(position, owner.state.alikeFrom);
    owner.elements ??= [];
    owner.elements[index] ??= this.#member('', owner.state.enter(String(index)));
    return owner.elements[index];
  }

  /** The field whose name and colon stand from `start` to `value`. */
  #field(owner: Member, start: number, value: number): Member {
    const { bytes, view } = this;
    let field = this.#members.get(owner.scope, view, start, value);
    if (field === undefined) {
      const name = textOf(bytes, { start, end: skipString(bytes, view, start) });
      field = this.#member(name, owner.state.enter(name));
      this.#members.add(owner.scope, view, start, value, field);
    }
    return field;
  }

  #member(name: string, state: PathState): Member {
    const scope = state.isDeadEnd ? DEAD_END : ++this.#scopes;
    return { name, state, slot: state.slot, scope, elements: undefined };
  }

  #forget(): void {
    this.#members.clear();
    this.#scopes = 0;
    this.#root = this.#member('', this.#top);
  }

  #skipBlanks(at: number): number {
    return skipBlanks(this.bytes, at, this.#multiline);
  }
}
