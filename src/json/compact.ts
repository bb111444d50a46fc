// JSON documents, perhaps pretty-printed, as lines.
import { CLOSE_BRACKET, COMMA, NEWLINE, OPEN_BRACKET, RETURN, SPACE } from './ascii.js';
import { Scanner } from './scanner.js';
import { INVALID, skipBlanks, skipBom } from './tokens.js';

const scanner = new Scanner([], { multiline: true });

export function isJsonObject(bytes: Buffer): boolean {
  return scanner.scan(bytes, skipBom(bytes, 0)) === bytes.length;
}

/**
 * One line for a JSON object, or for each object of an array, with only the line breaks between its tokens
 * removed. Anything else gives undefined.
 */
export function compactJson(bytes: Buffer): Buffer | undefined {
  const lines = Buffer.allocUnsafe(bytes.length + 1);
  let length = 0;
  const skip = (at: number): number => skipBlanks(bytes, at, true);
  const takeObject = (start: number): number => {
    const end = scanner.scan(bytes, start);
    if (end === INVALID) return INVALID;
    // A valid string holds no raw line break, so each one here stands between tokens.
    let to = length;
    for (let at = start; at < end; at++) {
      const byte = bytes[at];
      if (byte !== NEWLINE && byte !== RETURN) lines[to++] = byte;
    }
    while (lines[to - 1] <= SPACE) to--;
    lines[to] = NEWLINE;
    length = to + 1;
    return end;
  };

  let at = skip(skipBom(bytes, 0));
  if (bytes[at] === OPEN_BRACKET) {
    if (bytes[skip(at + 1)] === CLOSE_BRACKET) at = skip(at + 1);
    else {
      do at = takeObject(skip(at + 1));
      while (bytes[at] === COMMA);
    }
    at = bytes[at] === CLOSE_BRACKET ? skip(at + 1) : INVALID;
  } else at = takeObject(at);
  return at === bytes.length ? lines.subarray(0, length) : undefined;
}
