// logfmt has no standard. This reads what Go's slog, logrus and go-logfmt, and Heroku, write.
import { BACKSLASH, CLOSE_BRACE, COLON, COMMA, OPEN_BRACE, QUOTE, SPACE } from '../../record/ascii.js';
import { byteSet } from '../../record/tokens.js';
import { KiB } from '../../support/units.js';
import type { ByteText } from './byte-text.js';

const EQUALS = 0x3d;
const JSON_ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;
/** Only what reads the same as a number: not 007, 1.10, 12e4 or a long id. */
const LITERAL = /(?:true|false|0|-?[1-9]\d{0,14}|-?(?:0|[1-9]\d{0,9})\.\d{0,8}[1-9])(?![^\0- ])/y;
const STARTS_LITERAL = byteSet(/[-\dtf]/);
/** A control character takes six bytes in JSON, and nothing takes more. */
const MAX_GROWTH = 6;

const shared = Buffer.allocUnsafe(64 * KiB);

/** The JSON object for a line of `key=value` pairs; undefined if the line is something else. */
export function logfmtToJson(line: ByteText): ByteText | undefined {
  const { length } = line;
  // The line's bytes come first in the buffer, since they are quicker to read than a string. The JSON follows.
  const room = length + MAX_GROWTH * length + 16;
  const bytes = room <= shared.length ? shared : Buffer.allocUnsafe(room);
  let to = bytes.write(line, 'latin1');
  let at = 0;

  for (;;) {
    while (at < length && bytes[at] <= SPACE) at++;
    if (at === length) break;
    const isFirst = to === length;
    bytes[to++] = isFirst ? OPEN_BRACE : COMMA;
    bytes[to++] = QUOTE;
    const keyStart = at;
    for (; at < length; at++) {
      const byte = bytes[at];
      if (byte === EQUALS || byte <= SPACE) break;
      if (byte === QUOTE || byte === BACKSLASH) return undefined;
      bytes[to++] = byte;
    }
    if (at === keyStart) return undefined;
    bytes[to++] = QUOTE;
    bytes[to++] = COLON;

    if (at === length || bytes[at] !== EQUALS) {
      // A key alone is a flag, but a line that starts with a plain word is prose.
      if (isFirst) return undefined;
      to += bytes.write('true', to);
      continue;
    }
    const opening = ++at < length ? bytes[at] : SPACE;
    if (STARTS_LITERAL[opening] && matchesAt(LITERAL, line, at)) {
      for (const end = LITERAL.lastIndex; at < end; at++) bytes[to++] = bytes[at];
      continue;
    }

    const quoted = opening === QUOTE;
    bytes[to++] = QUOTE;
    for (at += Number(quoted); at < length; at++) {
      const byte = bytes[at];
      if (byte > QUOTE && byte !== BACKSLASH) bytes[to++] = byte;
      else if (quoted ? byte === QUOTE : byte <= SPACE) break;
      else if (byte < SPACE) to += bytes.write(`\\u${byte.toString(16).padStart(4, '0')}`, to);
      else if (byte === BACKSLASH && quoted && matchesAt(JSON_ESCAPE, line, at)) {
        bytes[to++] = byte;
        bytes[to++] = bytes[++at];
      } else {
        if (byte >= QUOTE) bytes[to++] = BACKSLASH;
        bytes[to++] = byte;
      }
    }
    // A quote must be closed, and the value must end with it.
    if (quoted && (at++ === length || (at < length && bytes[at] > SPACE))) return undefined;
    bytes[to++] = QUOTE;
  }

  if (to === length) return undefined;
  bytes[to++] = CLOSE_BRACE;
  return bytes.toString('latin1', length, to);
}

function matchesAt(pattern: RegExp, line: ByteText, at: number): boolean {
  pattern.lastIndex = at;
  return pattern.test(line);
}
