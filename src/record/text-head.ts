// The level and the time of a plain text line. Only the line's head is read: a message that merely speaks of an error,
// or of a date, is neither. Ids, brackets and punctuation may stand before them, but few plain words.
import { BACKSLASH, CLOSE_BRACKET, COLON, DOT, NEWLINE, OPEN_BRACKET, QUOTE, SPACE } from '../json/ascii.js';
import { byteSet, isDigit, type Span, viewOf } from '../json/tokens.js';
import type { Levels } from './levels.js';
import { AFTER_TIME, ANY_AFTER_TIME, BEFORE_MESSAGE, NONE, OPENINGS, ShapeMatcher } from './text-shapes.js';
import { type Word, Words } from './text-words.js';
import type { Instant, TimeReader } from './time.js';

const HEAD_BYTES = 200;
/** An access line's status stands after its whole address. */
const SHAPE_BYTES = 12 * 1024;
const MAX_PLAIN_WORDS = 2;
/** A number this short, standing alone, counts things: `0 error reports`. */
const MAX_COUNT_DIGITS = 3;
/** The most punctuation between a label and its value, as in `"level": "`. */
const MAX_LABEL_GAP = 4;
const NOWHERE = -HEAD_BYTES;
const [ESCAPE, EQUALS, LESS_THAN, BAR, SLASH, APOSTROPHE] = Buffer.from("\x1b=<|/'");
const PADDED_CONTROLS: Record<string, string> = { '\\t': '\t\t', '\\u001b': '\x1b'.repeat(6) };
/** As logback and Serilog open a line, perhaps in brackets or in colour. It is matched in JSON's spelling. */
const TIME_OF_DAY = /^(?:\[|\\u001b\[[\d;]*m)*\d\d?:\d\d:\d\d(?:[.,]\d+)?/;
const TIME_OF_DAY_BYTES = 48;

const LETTERS = byteSet(/[a-z\x80-\xff]/i);
const CAPITALS = byteSet(/[A-Z]/);
const KLOG_LETTERS = byteSet(/[IWEF]/);
const WORD_BYTES = byteSet(/[\w\x80-\xff]/);
/** Next to one of these, a word is part of a path, a name or a quotation: `/error`, `debug-pool`, `ERROR=0`. */
const JOINS_BEFORE = byteSet(/[-/\\='"?&]/);
const JOINS_AFTER = byteSet(/[-/\\.=(]/);

let shapes: { openings: ShapeMatcher; afterTime: ShapeMatcher } | undefined;

export class TextHead {
  /** What the line last read shows. */
  level: string | undefined;
  time: Instant | undefined;

  readonly #words: Words;
  #bytes: Buffer = Buffer.alloc(0);
  #view = viewOf(this.#bytes);
  /** Some of those bytes, from `#textStart` on, for the shapes' expressions. One string serves many lines. */
  #text = '';
  #textStart = 0;
  #timeStart = 0;
  #timeEnd = 0;
  /** The level is the first word, has a label, or is in capitals after an opening time: no shape can mean otherwise. */
  #isCertain = false;

  constructor(
    levels: Levels,
    private readonly times: TimeReader,
  ) {
    this.#words = new Words(levels);
  }

  /** Call this before reading a buffer whose bytes have changed. */
  forget(): void {
    this.#text = '';
  }

  read(bytes: Buffer, from: number, to: number): void {
    this.#readWords(bytes, from, to);
    if (this.#isCertain) return;
    const level = this.#levelByShape(bytes, from, to);
    if (level !== undefined) this.level = level === NONE ? undefined : level;
  }

  /**
   * Tells where the stamp stands in a line between a JSON string's quotes. One with no date leaves `time` unset, and
   * counts only in a line whose words also show a level.
   */
  findTime(bytes: Buffer, from: number, to: number): Span | undefined {
    this.#readWords(bytes, from, to);
    if (this.time) return { start: this.#timeStart, end: this.#timeEnd };
    const head = withControls(bytes, from, Math.min(to, from + 2 * HEAD_BYTES));
    if (head) this.#readWords(head, 0, head.length);
    if (this.time) return { start: from + this.#timeStart, end: from + this.#timeEnd };
    if (this.level === undefined) return undefined;
    const stamp = TIME_OF_DAY.exec(bytes.toString('latin1', from, Math.min(to, from + TIME_OF_DAY_BYTES)));
    return stamp ? { start: from, end: from + stamp[0].length } : undefined;
  }

  #levelByShape(bytes: Buffer, from: number, to: number): string | undefined {
    shapes ??= {
      openings: new ShapeMatcher(OPENINGS),
      afterTime: new ShapeMatcher(AFTER_TIME, ANY_AFTER_TIME),
    };
    if (from < this.#textStart || Math.min(to, from + SHAPE_BYTES) > this.#textStart + this.#text.length) {
      this.#textStart = from;
      this.#text = bytes.toString('latin1', from, from + 2 * SHAPE_BYTES);
    }
    const text = this.#text;
    const offset = this.#textStart;
    const end = to - offset;
    if (this.time === undefined) return shapes.openings.levelAt(text, from - offset, end);
    BEFORE_MESSAGE.lastIndex = this.#timeEnd - offset;
    return (
      shapes.afterTime.levelAt(text, this.#timeEnd - offset, end) ??
      (this.#timeStart > from ? shapes.openings.levelAt(text, from - offset, end) : undefined) ??
      (BEFORE_MESSAGE.test(text) ? shapes.openings.levelAt(text, BEFORE_MESSAGE.lastIndex, end) : undefined)
    );
  }

  #readWords(bytes: Buffer, from: number, to: number): void {
    if (bytes !== this.#bytes) [this.#bytes, this.#view, this.#text] = [bytes, viewOf(bytes), ''];
    this.level = this.time = undefined;
    this.#isCertain = false;
    const limit = Math.min(to, from + HEAD_BYTES);
    let at = this.times.hasFormat && this.#takeTime(bytes, from, to) ? this.#timeEnd : from;
    let words = 0;
    let plainWords = 0;
    let sawDigits = at > from;
    // Where the last plain word or small number, the last word that may name a value, and the last labels ended.
    let afterProse = NOWHERE;
    let afterName = NOWHERE;
    let afterLevelLabel = NOWHERE;
    let afterTimeLabel = NOWHERE;
    let inBrackets = false;
    let isTimeInDoubt = false;
    /** A level among other things in brackets, as in `[core:crit]`. It gives way to one in capitals. */
    let weakLevel: string | undefined;

    while (at < limit && bytes[at] !== NEWLINE && plainWords <= MAX_PLAIN_WORDS) {
      const byte = bytes[at];
      if (WORD_BYTES[byte] === 0) {
        if (byte === OPEN_BRACKET || byte === CLOSE_BRACKET) inBrackets = byte === OPEN_BRACKET;
        // A colour code ends in a letter.
        if (byte === ESCAPE) while (at < limit && LETTERS[bytes[at]] === 0) at++;
        at++;
        continue;
      }
      const start = at;
      const before = start > from ? bytes[start - 1] : SPACE;
      const mayBeTime =
        this.time === undefined &&
        (start <= from + 1 ||
          start - afterTimeLabel <= MAX_LABEL_GAP ||
          (JOINS_BEFORE[before] === 0 && before !== DOT));
      const followsWord = words > 0 && before === SPACE && start - afterName <= 2;
      // klog puts a letter before its date.
      const digitsAt = start === from && KLOG_LETTERS[byte] === 1 ? start + 1 : start;
      if (mayBeTime && isDigit(bytes[digitsAt]) && this.#takeTime(bytes, digitsAt, to, start <= from + 1)) {
        isTimeInDoubt = followsWord;
        // What a client sent, in an access line, says nothing of the level.
        const opensRequest = bytes[this.#timeEnd] === CLOSE_BRACKET && bytes[this.#timeEnd + 2] === QUOTE;
        if (this.level !== undefined || opensRequest) break;
        if (digitsAt > start) words++;
        at = this.#timeEnd;
        sawDigits = true;
        continue;
      }

      let allLetters = 1;
      for (; at < to && WORD_BYTES[bytes[at]] === 1; at++) allLetters &= LETTERS[bytes[at]];
      const after = at < to ? bytes[at] : SPACE;
      const standsAlone = !inBrackets && before <= SPACE && after <= SPACE;
      if (allLetters === 0) {
        if (standsAlone && at - start <= MAX_COUNT_DIGITS) afterProse = at;
        sawDigits = true;
        continue;
      }
      const word = this.#words.at(bytes, this.#view, start, at);
      if (mayBeTime && (word.isPartOfDate || this.times.hasFormat) && this.#takeTime(bytes, start, to)) {
        isTimeInDoubt = followsWord;
        if (this.level !== undefined) break;
        at = this.#timeEnd;
        sawDigits = true;
        continue;
      }

      const isLabelled = start - afterLevelLabel <= MAX_LABEL_GAP;
      const mayBeLabel = after === EQUALS || after === QUOTE || after === APOSTROPHE;
      if (word.labels === 'time' && mayBeLabel) afterTimeLabel = at;
      if (word.labels === 'level' && mayBeLabel) afterLevelLabel = at;
      // BusyBox writes `daemon.err`.
      if (word.labels === 'facility' && after === DOT && before === SPACE && !inBrackets && this.time)
        afterLevelLabel = at - MAX_LABEL_GAP + 1;

      if (word.level !== undefined && this.level === undefined) {
        const inSentence = start === afterProse + 1;
        let isLevel: boolean;
        if (isLabelled) isLevel = !word.isEveryday || mayBeLabel || before !== DOT;
        else if (inBrackets) {
          const standing = standingInBrackets(word, bytes, start, at);
          isLevel = standing === 'strong' && (weakLevel === undefined || word.inCapitals);
          if (standing === 'weak') weakLevel ??= word.level;
        } else if (mayBeLabel || JOINS_BEFORE[before] === 1 || JOINS_AFTER[after] === 1) isLevel = false;
        // One word between a timestamp and capitals is a logger's name.
        else if (word.inCapitals && (!inSentence || (sawDigits && plainWords <= 1))) isLevel = true;
        else if (weakLevel !== undefined || word.needsMark) isLevel = false;
        else {
          // The letter that may stand before a word is the end of a colour code.
          const opensPhrase = !inSentence && (before <= SPACE || before === BAR || LETTERS[before] === 1);
          isLevel =
            before === LESS_THAN ||
            (opensPhrase && (after === COLON || (plainWords === 0 && !word.isEveryday)));
        }
        if (isLevel) {
          this.level = word.level;
          this.#isCertain =
            words === 0 ||
            isLabelled ||
            (word.inCapitals && this.time !== undefined && this.#timeStart === from);
          if (this.time !== undefined) return;
          words++;
          continue;
        }
      }
      words++;
      if (!inBrackets && !word.isPartOfDate && (standsAlone || after === COLON)) afterName = at;
      if (standsAlone && !word.isPartOfDate) {
        if (this.level !== undefined) break;
        plainWords++;
        afterProse = at;
      }
    }
    // A word before a time is a program's name if a level follows. Otherwise it is prose: `Expires: 2027-…`.
    if (isTimeInDoubt) this.time = undefined;
    this.level ??= weakLevel;
  }

  #takeTime(bytes: Buffer, start: number, to: number, opensLine = false): boolean {
    this.time = this.times.readAt(bytes, start, to, opensLine);
    this.#timeStart = start;
    this.#timeEnd = this.times.end;
    return this.time !== undefined;
  }
}

/** A copy in which escaped tabs and colour codes are themselves again, padded so that nothing moves. */
function withControls(bytes: Buffer, from: number, to: number): Buffer | undefined {
  let at = from;
  while (at < to && bytes[at] !== BACKSLASH) at++;
  if (at === to) return undefined;
  const escaped = bytes.toString('latin1', from, to);
  const text = escaped.replace(/\\(?:u001b|.)/g, (each) => PADDED_CONTROLS[each] ?? each);
  return text === escaped ? undefined : Buffer.from(text, 'latin1');
}

/** Brackets also hold loggers, threads and ids: `[shop.debug]`, `[error-handler]`, `[trace: 4bf9]`. */
function standingInBrackets(
  word: Word,
  bytes: Buffer,
  start: number,
  end: number,
): 'strong' | 'weak' | undefined {
  let opening = start - 1;
  let closing = end;
  while (bytes[opening] === SPACE) opening--;
  while (bytes[closing] === SPACE) closing++;
  const before = bytes[start - 1];
  const after = bytes[end];
  // A colour code may stand on either side.
  const closes = bytes[closing] === CLOSE_BRACKET || bytes[closing] === ESCAPE;
  const opens = bytes[opening] === OPEN_BRACKET || LETTERS[before] === 1;
  const capitalsFollow = CAPITALS[bytes[closing + 2]] === 1 && CAPITALS[bytes[closing + 3]] === 1;
  if (opens && closes) return word.needsMark || (word.mayNameLogger && capitalsFollow) ? 'weak' : 'strong';
  if (word.needsMark) return undefined;
  if (!word.inCapitals) return closes && (before === COLON || before === SPACE) ? 'weak' : undefined;
  // Celery writes `ERROR/ForkPoolWorker-1`, and log4j layouts `main/ERROR`.
  if ((JOINS_BEFORE[before] === 1 && before !== SLASH) || (JOINS_AFTER[after] === 1 && after !== SLASH))
    return undefined;
  return after === COLON || before === DOT ? 'weak' : 'strong';
}
