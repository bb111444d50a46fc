// Hides secrets inside the strings, names and numbers of records, by what they look like.
// The kinds are searched for in many records at once, and a user's patterns under a time limit.
import { Editor } from '../../json/editor.js';
import { endOfLine, type Span, skipString, viewOf } from '../../json/tokens.js';
import { TimeLimit } from '../../support/time-limit.js';
import { KiB } from '../../support/units.js';
import { findBeneath, merged } from './escapes.js';
import { findKinds, type KindName } from './kinds.js';
import { Patterns, textsIn } from './patterns.js';
import { replaceSecrets } from './replace.js';

export type MaskRule = KindName | { pattern: string };

/** Valid records, each on a line, of which some are to be masked. */
export interface MaskBatch {
  readonly bytes: Buffer;
  /** Their indexes, in order. */
  readonly chosen: readonly number[];
  /** Begun on `bytes`. */
  readonly editor: Editor;
  start(index: number): number;
  end(index: number): number;
  /** The record is left as it was. */
  fail(index: number, cause: string): void;
}

/** So much is searched at once. Its copies stay in the processor's cache, and in the young heap. */
const SEARCH_BYTES = 32 * KiB;
const NONE: readonly Span[] = [];
const RAW_NAME = '"rawBase64":"';
/** Node's search is quickest for up to six bytes that start with a rare one. */
const RAW_CLUE = Buffer.from('Base64');

/** Where the next `rawBase64` has its text: an undecodable line again, in bytes from which no secret can be cut. */
function rawValueAfter(bytes: Buffer, start: number): number {
  for (let at = bytes.indexOf(RAW_CLUE, start); at !== -1; at = bytes.indexOf(RAW_CLUE, at + 1)) {
    const value = at - '"raw'.length + RAW_NAME.length;
    if (bytes.toString('latin1', value - RAW_NAME.length, value) === RAW_NAME) return value;
  }
  return bytes.length;
}

export class Masker {
  readonly #kinds: KindName[];
  readonly #patterns: Patterns | undefined;
  readonly #limit = new TimeLimit();
  /** Its own, so that it still runs while the other is suspended. */
  readonly #concealingLimit = new TimeLimit();

  constructor(rules: readonly MaskRule[]) {
    const sources = rules.flatMap((rule) => (typeof rule === 'string' ? [] : rule.pattern));
    this.#kinds = [...new Set(rules.filter((rule) => typeof rule === 'string'))];
    this.#patterns = sources.length > 0 ? new Patterns(sources) : undefined;
  }

  mask(batch: MaskBatch): void {
    const { bytes, chosen } = batch;
    const patterns = this.#patterns;
    const matches: (Span[] | undefined)[] = [];
    if (patterns) {
      const latin1 = bytes.toString('latin1');
      this.#forEach(this.#limit, bytes, chosen.length, (at) => {
        matches[at] = patterns.inRecord(bytes, latin1, {
          start: batch.start(chosen[at]),
          end: batch.end(chosen[at]),
        });
      });
    }
    this.#replace(batch, (at) => (patterns ? matches[at] : NONE));
  }

  /** As `mask`, for records that must be kept come what may: a string on which a pattern takes too long is hidden whole. */
  conceal(lines: Buffer): Buffer {
    const records: Span[] = [];
    for (let start = 0; start < lines.length; start = records[records.length - 1].end + 1)
      records.push({ start, end: endOfLine(lines, start) });
    const patterns = this.#patterns;
    const texts = records.map((record) => (patterns ? textsIn(lines, record) : []));
    // The short ones first, since they are the most likely to be done when time runs out.
    const byLength = texts.flat().sort((a, b) => a.end - a.start - (b.end - b.start));
    const matches = new Map<Span, Span[] | undefined>();
    this.#forEach(this.#concealingLimit, lines, byLength.length, (at) => {
      matches.set(byLength[at], patterns?.inText(lines, byLength[at]));
    });
    const editor = new Editor().begin(lines);
    const batch: MaskBatch = {
      bytes: lines,
      chosen: [...records.keys()],
      editor,
      start: (index) => records[index].start,
      end: (index) => records[index].end,
      fail() {},
    };
    this.#replace(batch, (at) =>
      texts[at].flatMap((text) => matches.get(text) ?? (text.end > text.start ? text : [])),
    );
    return editor.finish();
  }

  #forEach(limit: TimeLimit, bytes: Buffer, count: number, visit: (index: number) => void): void {
    if (bytes.length > (this.#patterns?.quickBytes ?? 0)) limit.forEach(count, visit);
    else for (let index = 0; index < count; index++) visit(index);
  }

  /** `matchesOf` gives what the patterns matched in the record at this place of `chosen`, if they finished. */
  #replace(batch: MaskBatch, matchesOf: (at: number) => readonly Span[] | undefined): void {
    const { bytes, chosen, editor } = batch;
    const view = viewOf(bytes);
    let found = NONE;
    let searched = 0;
    let raw = rawValueAfter(bytes, 0);
    for (let at = 0, next = 0; at < chosen.length; at++) {
      const matches = matchesOf(at);
      if (!matches) {
        batch.fail(chosen[at], 'a pattern took too long');
        continue;
      }
      const start = batch.start(chosen[at]);
      const end = batch.end(chosen[at]);
      if (end > searched) {
        searched = endOfLine(bytes, start + SEARCH_BYTES);
        found = this.#findKinds(bytes, start, searched);
        next = 0;
      }
      while (next < found.length && found[next].start < start) next++;
      const first = next;
      while (next < found.length && found[next].start < end) next++;
      if (raw < start) raw = rawValueAfter(bytes, start);
      const hasRaw = raw < end;
      if (next === first && matches.length === 0 && !hasRaw) continue;
      let spans = found.slice(first, next);
      if (matches.length > 0) spans = merged([spans, matches]);
      if (hasRaw) spans = this.#withRaw(spans, bytes, view, raw);
      replaceSecrets(editor, bytes, view, start, spans);
    }
  }

  #findKinds(json: Buffer, start = 0, end = json.length): Span[] {
    if (this.#kinds.length === 0) return [];
    return findBeneath(json, { start, end }, (text, isPlain) =>
      isPlain ? findKinds(this.#kinds, text) : [],
    );
  }

  /** The raw bytes go if the record had a secret. They are searched too, since they may be text in another encoding. */
  #withRaw(spans: Span[], bytes: Buffer, view: DataView, start: number): Span[] {
    const end = skipString(bytes, view, start - 1) - 1;
    if (end === start) return spans;
    const raw = Buffer.from(bytes.toString('latin1', start, end), 'base64');
    const isSecret =
      spans.length > 0 || this.#findKinds(Buffer.from(raw.filter((byte) => byte !== 0))).length > 0;
    return isSecret ? merged([spans, [{ start, end }]]) : spans;
  }
}
