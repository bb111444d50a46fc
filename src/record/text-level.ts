// The level of a plain text line. Only the line's head is read: a message that merely speaks of an error is
// not one. Timestamps, ids, brackets and punctuation may stand before a level, but few plain words.
import { CLOSE_BRACKET, COLON, NEWLINE, OPEN_BRACKET, QUOTE, SPACE } from '../json/ascii.js';
import { ByteCache } from '../json/byte-cache.js';
import { byteSet, isDigit } from '../json/tokens.js';
import type { Levels } from './levels.js';

const HEAD_BYTES = 200;
const MAX_PLAIN_WORDS = 2;
/** A number this short, standing alone, counts things: `0 error reports`. */
const MAX_COUNT_DIGITS = 3;
const [ESCAPE, EQUALS, LESS_THAN, BAR] = Buffer.from('\x1b=<|');

const LETTERS = byteSet(/[a-z\x80-\xff]/i);
const WORD_BYTES = byteSet(/[\w\x80-\xff]/);
/** Next to one of these, a word is part of a path, a name or a quotation: `/error`, `debug-pool`, `ERROR=0`. */
const JOINS_BEFORE = byteSet(/[-/\\='"?&]/);
const JOINS_AFTER = byteSet(/[-/\\.=(]/);

/** glog and klog: `E0304 05:06:07.123456 …`. */
const GLOG = /^[IWEF]\d{4} \d\d:\d\d:\d\d/;
const GLOG_LEVELS: Readonly<Record<string, string>> = { I: 'info', W: 'warn', E: 'error', F: 'fatal' };
const PART_OF_DATE =
  /^(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|[AP]M|UTC|GMT|[A-Z]{1,2}[SDE]T)$/;
/** Spellings of levels that are everyday words too. They count only when marked. */
const EVERYDAY = /^(fine|finer|finest|silly|fail|alert|emergency|information|severe|verbose)$/i;

interface Word {
  level: string | undefined;
  inCapitals: boolean;
  isEveryday: boolean;
  isPartOfDate: boolean;
  /** It announces a level, as in `level=warn`. */
  isLabel: boolean;
}

export class TextLevels {
  readonly #words = new ByteCache<Word>();

  constructor(private readonly levels: Levels) {}

  shownIn(bytes: Buffer, view: DataView, from: number, to: number): string | undefined {
    const glog =
      LETTERS[bytes[from]] === 1 &&
      isDigit(bytes[from + 1]) &&
      GLOG.exec(bytes.toString('latin1', from, Math.min(to, from + 14)));
    if (glog) return GLOG_LEVELS[glog[0][0]];

    let plainWords = 0;
    let sawDigits = false;
    // Where the last plain word or small number, and the last label, ended.
    let afterProse = -HEAD_BYTES;
    let afterLabel = -HEAD_BYTES;
    let inBrackets = false;
    const limit = Math.min(to, from + HEAD_BYTES);
    for (let at = from; at < limit && bytes[at] !== NEWLINE && plainWords <= MAX_PLAIN_WORDS; ) {
      const byte = bytes[at];
      if (WORD_BYTES[byte] === 0) {
        if (byte === OPEN_BRACKET || byte === CLOSE_BRACKET) inBrackets = byte === OPEN_BRACKET;
        // A colour code ends in a letter.
        if (byte === ESCAPE) while (at < limit && LETTERS[bytes[at]] === 0) at++;
        at++;
        continue;
      }
      const start = at;
      let allLetters = 1;
      for (; at < to && WORD_BYTES[bytes[at]] === 1; at++) allLetters &= LETTERS[bytes[at]];
      const before = start > from ? bytes[start - 1] : SPACE;
      const after = at < to ? bytes[at] : SPACE;
      const standsAlone = !inBrackets && before <= SPACE && after <= SPACE;
      if (allLetters === 0) {
        if (standsAlone && at - start <= MAX_COUNT_DIGITS) afterProse = at;
        sawDigits = true;
        continue;
      }
      const isLabelled = start - afterLabel <= 4;
      const mayBeLabel = after === EQUALS || after === QUOTE;
      if ((JOINS_BEFORE[before] === 1 || JOINS_AFTER[after] === 1) && !isLabelled && !mayBeLabel) continue;

      const word = this.#word(bytes, view, start, at);
      if (word.isLabel && mayBeLabel) afterLabel = at;
      if (word.level !== undefined && (isLabelled || !mayBeLabel)) {
        if (isLabelled || inBrackets || before === LESS_THAN) return word.level;
        const inSentence = start === afterProse + 1;
        // One word between a timestamp and capitals is a logger's name.
        if (word.inCapitals && (!inSentence || (sawDigits && plainWords <= 1))) return word.level;
        // The letter that may stand before a word is the end of a colour code.
        const opensPhrase = !inSentence && (before <= SPACE || before === BAR || LETTERS[before] === 1);
        if (opensPhrase && (after === COLON || (plainWords === 0 && !word.isEveryday))) return word.level;
      }
      if (standsAlone && !word.isPartOfDate) {
        plainWords++;
        afterProse = at;
      }
    }
    return undefined;
  }

  #word(bytes: Buffer, view: DataView, start: number, end: number): Word {
    let word = this.#words.get(0, view, start, end);
    if (word === undefined) {
      const text = bytes.toString('utf8', start, end);
      word = {
        // `[default]` is far more often a namespace or a pool than Google Cloud's level.
        level: /^default$/i.test(text) ? undefined : this.levels.known(text),
        inCapitals: text === text.toUpperCase(),
        isEveryday: EVERYDAY.test(text),
        isPartOfDate: PART_OF_DATE.test(text),
        isLabel: /^(level|lvl|severity)$/i.test(text),
      };
      if (this.#words.full) this.#words.clear();
      this.#words.add(0, view, start, end, word);
    }
    return word;
  }
}
