// A record in Slack's markup: its message as a headline, which a notification shows, and the rest in a code block.
// Invariant: a record's text is never read as markup. Slack has no escape for `*`, `_`, `~` or a backtick, so
// text that holds one is shown as code.
import { type Span, textOf } from '../../../src/json/tokens.js';
import { printable } from '../../../src/support/text.js';
import { type Entries, EntryReader, type Kind, type Vocabulary } from '../../common/entries.js';
import { Fields, typeAt } from '../../common/fields.js';
import { breakMentions, ZERO_WIDTH_SPACE } from '../../common/mentions.js';
import { shorten } from '../../common/shorten.js';

const MAX_HEADLINE = 250;
/** A longer value gets lines of its own. */
const MAX_INLINE_VALUE = 200;
const MAX_PARAGRAPHS = 12;
/** How deep objects are opened: `err.cause.stack` is found. */
const MAX_DEPTH = 3;
const FENCE = '```';

/** By tens on pino's scale. */
const MARKS = ['⚪', '⚪', '⚪', '🔵', '🟡', '🔴', '🚨'];
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };
/** What Slack or Mattermost might act on outside code. An underscore inside a word is plain. */
const MARKUP = /[*~`@\\]|:\/\/|\]\(|(?<![a-z\d])_|_(?![a-z\d])/i;
/** With its bracket escaped, the id of one of Slack's users mentions nobody. */
const ESCAPED_ID = /^&lt;@[UW][A-Z\d]/;

/** The text as it is sent, in at most `maxLength` characters. */
function escaped(text: string, maxLength: number): string {
  const lines = text
    .slice(0, maxLength + 1)
    .toWellFormed()
    .replaceAll('\t', '    ')
    .split(/\r?\n/);
  const inert = lines
    .map(printable)
    .join('\n')
    .replace(/[&<>]/g, (mark) => ENTITIES[mark])
    .replace(/`(?=`)/g, `$&${ZERO_WIDTH_SPACE}`);
  const whole = breakMentions(inert, (at) => !ESCAPED_ID.test(inert.substring(at - 4, at + 3)));
  // Line ends may have shrunk, so the length alone does not tell that some text was left out.
  const marked = text.length > maxLength + 1 ? `${whole}…` : whole;
  return shorten(marked, maxLength).replace(/(&[a-z]*|\\(u[\da-f]{0,3})?)…$/, '…');
}

/** Short paragraphs stay whole, and long ones share the rest of the room equally. */
function fitted(paragraphs: readonly string[], room: number): string {
  const shown = paragraphs.slice(0, MAX_PARAGRAPHS).map((text) => escaped(text, room));
  if (paragraphs.length > MAX_PARAGRAPHS) shown.push('…');
  const shortestFirst = [...shown.keys()].sort((a, b) => shown[a].length - shown[b].length);
  for (const [done, at] of shortestFirst.entries()) {
    const share = Math.floor(room / (shown.length - done)) - 1;
    if (shown[at].length > share) shown[at] = escaped(paragraphs[at], share);
    room -= shown[at].length + 1;
  }
  return shown.join('\n');
}

/** A record's fields: short ones for one line, and a paragraph for each stack trace or other long value. */
interface Details {
  inline: string[];
  below: string[];
}

export class SlackText {
  readonly #entries: EntryReader<Kind>;
  readonly #fields = Array.from({ length: MAX_DEPTH }, () => new Fields(() => undefined));

  constructor(
    vocabulary: Vocabulary,
    private readonly maxLength: number,
  ) {
    this.#entries = new EntryReader(vocabulary, (kind) => kind, ['sample', 'count', 'first', 'last']);
  }

  of(records: Entries, index: number): string {
    const { bytes } = records;
    const { facts } = this.#entries;
    const { key, level, rank = 0 } = this.#entries.preparedFor(records, index);
    const time = new Date(this.#entries.read(records, index).seconds * 1000).toISOString();
    const isAlert = [0, 1, 2, 3].every((field) => facts.span(field));
    const sample = isAlert ? facts.span(0)?.start : undefined;
    const sampleAt = sample !== undefined && typeAt(bytes, sample) === 'object' ? sample : undefined;

    const [message, ...details] = this.#describe(bytes, records.offset(index), sampleAt);
    const [firstLine] = message.split(/\r?\n/, 1);
    const headline = escaped(
      firstLine.trimEnd().replaceAll('`', "'") || key.replaceAll('`', "'"),
      MAX_HEADLINE,
    );
    const isWhole = !headline.endsWith('…') && !firstLine.includes('`');
    const paragraphs = [
      `${time.slice(0, -5).replace('T', ' ')} UTC  ${level.toUpperCase()}  ${key}`,
      isWhole ? message.slice(firstLine.length).replace(/^[\r\n]+/, '') : message,
      ...details,
    ];
    if (sampleAt !== undefined) {
      facts.read(bytes, sampleAt);
      const [sampleMessage, ...sampleDetails] = this.#describe(bytes, sampleAt);
      paragraphs.push(`\nsample: ${sampleMessage}`, ...sampleDetails);
    }
    const mark = MARKS[Math.min(Math.max(Math.floor(rank / 10), 0), MARKS.length - 1)];
    const style = MARKUP.test(headline) ? '`' : '*';
    const [start, end] = [`${mark} ${style}${headline}${style}\n${FENCE}\n`, `\n${FENCE}`];
    return start + fitted(paragraphs.filter(Boolean), this.maxLength - start.length - end.length) + end;
  }

  /** The message of the record that was last read, and then paragraphs for its other fields. */
  #describe(bytes: Buffer, at: number, omittedAt?: number): string[] {
    const { facts } = this.#entries;
    const message = facts.messageSpan();
    const shown = [message?.start, facts.timeSpan()?.start, facts.levelSpan()?.start, omittedAt];
    const details: Details = { inline: [], below: [] };
    this.#addFields(details, bytes, at, [], shown);
    return [message ? this.#textOf(bytes, message) : '', details.inline.join('  '), ...details.below];
  }

  #addFields(
    details: Details,
    bytes: Buffer,
    at: number,
    path: string[],
    shown: (number | undefined)[],
  ): void {
    const { list, count } = this.#fields[path.length].read(bytes, at);
    if (count === 0 && path.length > 0) details.inline.push(`${path.join('.')}={}`);
    for (const field of list.slice(0, count)) {
      // More fields than this cannot fit.
      if (details.inline.length + details.below.length > this.maxLength / 2) return;
      if (shown.includes(field.start)) continue;
      const names = [...path, shorten(field.name, MAX_INLINE_VALUE)];
      const type = typeAt(bytes, field.start);
      if (type === 'object' && names.length < MAX_DEPTH) {
        this.#addFields(details, bytes, field.start, names, shown);
        continue;
      }
      const [name, value] = [names.join('.'), this.#textOf(bytes, field)];
      if (value.length > MAX_INLINE_VALUE || value.includes('\n')) details.below.push(`${name}:\n${value}`);
      else
        details.inline.push(
          type === 'string' && /^$|\s/.test(value) ? `${name}="${value}"` : `${name}=${value}`,
        );
    }
  }

  #textOf(bytes: Buffer, span: Span): string {
    return textOf(bytes, span).trim().slice(0, this.maxLength);
  }
}
