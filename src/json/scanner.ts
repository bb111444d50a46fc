// One pass over a record's bytes that checks them and finds the values at some paths.
// Invariant: it accepts exactly the objects that JSON.parse accepts, at any depth.
//
// Only the first record of each layout is parsed by the grammar. The rest are matched against it: see layouts.ts.
import { CLOSE_BRACE, CLOSE_BRACKET, COMMA, INVALID, NEWLINE, OPEN_BRACE } from './ascii.js';
import { ByteCache } from './byte-cache.js';
import { opensContainer, skipContainer, skipName } from './containers.js';
import { type Layout, Layouts } from './layouts.js';
import { NO_SLOT, type Path, PathState } from './paths.js';
import { findPrefixes } from './prefixes.js';
import { type Hit, skipBlanks, skipScalar, skipString, textOf, viewOf } from './tokens.js';

/** Stands for the index of a member, in an object. */
const IN_OBJECT = -1;
const USUAL_STACK_SIZE = 128;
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

/** An object or array that some path leads into. Those in which the paths match alike are one scope. */
interface Scope {
  id: number;
  state: PathState;
  elements: Member[];
}

/** A field or an array element, as it was met before. */
interface Member {
  name: string;
  slot: number;
  /** Undefined if no path leads into it. */
  scope: Scope | undefined;
}

const closerAfter = (index: number): number => (index === IN_OBJECT ? CLOSE_BRACE : CLOSE_BRACKET);

export class Scanner {
  /** The values found in the last record, in the order of their starts. Only the first `hitCount` are its own. */
  readonly hits: Hit[] = [];
  hitCount = 0;
  /** After INVALID: an offset in the object, between two tokens, up to which it was valid. */
  brokeAt = 0;
  /** That of the last record, if it had been met before. */
  layout: Layout | undefined = undefined;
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
  #scopes: Scope[] = [];
  readonly #scopesByInside = new Map<string, Scope>();
  /** The scope and index in each open container around the innermost. With `**` there can be millions. */
  #stack = new Int32Array(USUAL_STACK_SIZE);
  #root: Member;

  constructor(paths: readonly Path[], { multiline = false, takeHits }: ScannerOptions = {}) {
    this.#takeHits = takeHits;
    this.#top = PathState.of(paths);
    this.#multiline = multiline;
    this.#layouts = new Layouts(multiline);
    this.#root = this.#member('', this.#top);
  }

  /** Where the prefixes of `layout` stood in the last record. */
  get prefixStarts(): Int32Array {
    return this.#layouts.prefixStarts;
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
    const { matched, prefixStarts } = this.#layouts;
    const { marks } = matched;
    this.layout = matched;
    for (let index = 0; index < marks.length; index++) {
      const { slot, name, startPrefix, start, endPrefix, end } = marks[index];
      this.#hit(slot, name, prefixStarts[startPrefix] + start, prefixStarts[endPrefix] + end);
    }
  }

  #parse(start: number): number {
    if (this.#members.full) this.#forget();
    this.layout = undefined;
    this.#deadEnds = [];
    this.#isHuge = false;
    const end = this.#readRecord(start);
    if (this.#stack.length > USUAL_STACK_SIZE) this.#stack = new Int32Array(USUAL_STACK_SIZE);
    if (end !== INVALID && !this.#isHuge && this.#layouts.wantsMore()) {
      const prefixes = findPrefixes(
        this.bytes,
        this.view,
        { start, end },
        this.#deadEnds,
        this.#layouts.depth,
      );
      this.#layouts.learn(this.bytes, this.view, prefixes, this.hits.slice(0, this.hitCount));
    }
    return end;
  }

  /** It keeps no call stack, so any depth will do. */
  #readRecord(at: number): number {
    const { bytes, view } = this;
    /** The hits on open containers, each with the depth around it. */
    const open: { hit: Hit; depth: number }[] = [];
    let member = this.#root;
    let scope = member.scope as Scope;
    for (let depth = 0, index = IN_OBJECT; ; ) {
      // A value starts here.
      const hit = member.slot === NO_SLOT ? undefined : this.#hit(member.slot, member.name, at, INVALID);
      let wantsMember = false;
      this.brokeAt = at;
      if (member.scope !== undefined && opensContainer(bytes[at])) {
        if (hit !== undefined) open.push({ hit, depth });
        this.#push(depth++, scope, index);
        scope = member.scope;
        index = bytes[at] === OPEN_BRACE ? IN_OBJECT : 0;
        at = this.#skipBlanks(at + 1);
        wantsMember = bytes[at] !== closerAfter(index);
      } else {
        at = this.#skipValue(at);
        if (hit !== undefined) hit.end = at;
        if (at === INVALID || depth === 0) return at;
      }
      if (!wantsMember) {
        for (at = this.#skipBlanks(at); bytes[at] === closerAfter(index); at = this.#skipBlanks(at)) {
          at++;
          depth--;
          if (open.at(-1)?.depth === depth) (open.pop() as { hit: Hit }).hit.end = at;
          if (depth === 0) return at;
          scope = this.#scopes[this.#stack[2 * depth]];
          index = this.#stack[2 * depth + 1];
        }
        if (this.hitCount >= MAX_HITS && this.#takeHits) this.#handOverHits(this.#takeHits);
        this.brokeAt = at;
        if (bytes[at] !== COMMA) return INVALID;
        at = this.#skipBlanks(at + 1);
        if (index !== IN_OBJECT) index++;
      }
      const value = index === IN_OBJECT ? skipName(bytes, view, at, this.#multiline) : at;
      if (value === INVALID) return INVALID;
      member = index === IN_OBJECT ? this.#field(scope, at, value) : this.#element(scope, index);
      at = value;
    }
  }

  #push(depth: number, scope: Scope, index: number): void {
    if (2 * depth === this.#stack.length) {
      const larger = new Int32Array(4 * depth);
      larger.set(this.#stack);
      this.#stack = larger;
    }
    this.#stack[2 * depth] = scope.id;
    this.#stack[2 * depth + 1] = index;
  }

  /** Passes a value that no path leads into. */
  #skipValue(at: number): number {
    const { bytes, view } = this;
    if (!opensContainer(bytes[at])) return skipScalar(bytes, view, at);
    const end = skipContainer(bytes, view, at, this.#multiline);
    if (this.#deadEnds.length < MAX_HITS) this.#deadEnds.push(at, end);
    else this.#isHuge = true;
    return end;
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

  #element(owner: Scope, position: number): Member {
    const index = Math.min(position, owner.state.alikeFrom);
    owner.elements[index] ??= this.#member('', owner.state.enter(String(index)));
    return owner.elements[index];
  }

  /** The field whose name and colon stand from `start` to `value`. */
  #field(owner: Scope, start: number, value: number): Member {
    const { bytes, view } = this;
    let field = this.#members.get(owner.id, view, start, value);
    if (field === undefined) {
      const name = textOf(bytes, { start, end: skipString(bytes, view, start) });
      field = this.#member(name, owner.state.enter(name));
      this.#members.add(owner.id, view, start, value, field);
    }
    return field;
  }

  #member(name: string, state: PathState): Member {
    let scope = this.#scopesByInside.get(state.inside);
    if (scope === undefined && state.inside !== '') {
      scope = { id: this.#scopes.length, state, elements: [] };
      this.#scopes.push(scope);
      this.#scopesByInside.set(state.inside, scope);
    }
    return { name, slot: state.slot, scope };
  }

  #forget(): void {
    this.#members.clear();
    this.#scopes = [];
    this.#scopesByInside.clear();
    this.#root = this.#member('', this.#top);
  }

  #skipBlanks(at: number): number {
    return skipBlanks(this.bytes, at, this.#multiline);
  }
}
