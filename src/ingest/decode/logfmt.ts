// logfmt has no standard. This reads what Go's slog, logrus and go-logfmt, and Heroku, write.
import { BACKSLASH, CLOSE_BRACE, COLON, COMMA, NEWLINE, OPEN_BRACE, QUOTE, SPACE } from '../../json/ascii.js';
import { type ByteWriter, Literal } from '../../json/byte-writer.js';
import { byteSet } from '../../json/tokens.js';

const [EQUALS, APOSTROPHE] = Buffer.from("='");
/** Go leaves an apostrophe bare, so one that opens a value is a quote only if another ends it. */
const SINGLE_QUOTED = /'(?:[^'"\\\n]|\\.|'(?=[^\0- ])|(?<!=)"){0,4096}'(?![^\0- ])/y;
const JSON_ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;
/** Only what reads the same as a number: not 007, 1.10, 12e4 or a long id. */
const LITERAL = /(?:true|false|0|-?[1-9]\d{0,14}|-?(?:0|[1-9]\d{0,9})\.\d{0,8}[1-9])(?![^\0- ])/y;
const STARTS_LITERAL = byteSet(/[-\dtf]/);
/** A control character takes six bytes in JSON, and nothing takes more. */
const MAX_GROWTH = 6;
const STACK = new Literal(',"stack":"');

/**
 * Writes the record for a message whose first line is `key=value` pairs. Further lines go in the field `stack`.
 * A last quote that is left open is closed. For any other message nothing is written.
 */
export function writeLogfmt(
  output: ByteWriter,
  bytes: Buffer,
  start: number,
  messageEnd: number,
): 'whole' | 'open quote' | undefined {
  // The expressions need a string. Its offsets are those of the bytes, less `start`.
  const text = bytes.toString('latin1', start, messageEnd);
  const end = text.includes('\n') ? bytes.indexOf(NEWLINE, start) : messageEnd;
  output.reserve(MAX_GROWTH * (end - start) + 16);
  const json = output.bytes;
  let to = output.length;
  let isOpen = false;

  for (let at = start; ; ) {
    while (at < end && bytes[at] <= SPACE) at++;
    if (at >= end) break;
    const isFirst = to === output.length;
    json[to++] = isFirst ? OPEN_BRACE : COMMA;
    json[to++] = QUOTE;
    const keyStart = at;
    for (; at < end; at++) {
      const byte = bytes[at];
      if (byte === EQUALS || byte <= SPACE) break;
      if (byte === QUOTE || byte === BACKSLASH) return undefined;
      json[to++] = byte;
    }
    if (at === keyStart) return undefined;
    json[to++] = QUOTE;
    json[to++] = COLON;

    if (at === end || bytes[at] !== EQUALS) {
      // A key alone is a flag, but a line that starts with a plain word is prose.
      if (isFirst) return undefined;
      to += json.write('true', to);
      continue;
    }
    const opening = ++at < end ? bytes[at] : SPACE;
    if (STARTS_LITERAL[opening] && matchesAt(LITERAL, text, at - start)) {
      for (const literalEnd = start + LITERAL.lastIndex; at < literalEnd; at++) json[to++] = bytes[at];
      continue;
    }

    if (opening === APOSTROPHE && matchesAt(SINGLE_QUOTED, text, at - start)) {
      const value = text.slice(at - start + 1, SINGLE_QUOTED.lastIndex - 1).replace(/\\(['\\])/g, '$1');
      to += json.write(JSON.stringify(value), to, 'latin1');
      at = start + SINGLE_QUOTED.lastIndex;
      continue;
    }

    const quoted = opening === QUOTE;
    json[to++] = QUOTE;
    for (at += Number(quoted); at < end; at++) {
      const byte = bytes[at];
      if (byte > QUOTE && byte !== BACKSLASH) json[to++] = byte;
      else if (quoted ? byte === QUOTE : byte <= SPACE) break;
      else if (byte < SPACE) to += json.write(`\\u${byte.toString(16).padStart(4, '0')}`, to);
      else if (byte === BACKSLASH && quoted && matchesAt(JSON_ESCAPE, text, at - start)) {
        json[to++] = byte;
        json[to++] = bytes[++at];
      } else {
        if (byte >= QUOTE) json[to++] = BACKSLASH;
        json[to++] = byte;
      }
    }
    if (quoted) isOpen = at++ === end;
    // A value must end with its closing quote.
    if (at < end && bytes[at] > SPACE) return undefined;
    json[to++] = QUOTE;
  }

  if (to === output.length) return undefined;
  output.length = to;
  if (end < messageEnd) {
    output.literal(STACK);
    output.escaped(bytes, end + 1, messageEnd);
    output.byte(QUOTE);
  }
  output.byte(CLOSE_BRACE);
  return isOpen ? 'open quote' : 'whole';
}

function matchesAt(pattern: RegExp, text: string, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(text);
}
