import { BACKSLASH } from './ascii.js';
import type { ByteWriter } from './byte-writer.js';
import { bytesOf, type Span } from './tokens.js';

/** What each escape of two characters stands for, by its second. */
const SHORT_ESCAPES = new Uint8Array(128);
for (const letter of '"\\/bfnrt')
  SHORT_ESCAPES[letter.charCodeAt(0)] = JSON.parse(`"\\${letter}"`).charCodeAt(0);

/** Writes a valid string's content as UTF-8. */
export function writeUnescaped(output: ByteWriter, bytes: Buffer, string: Span): void {
  output.reserve(string.end - string.start);
  const target = output.bytes;
  let to = output.length;
  for (let at = string.start + 1, end = string.end - 1; at < end; at++) {
    const byte = bytes[at] === BACKSLASH ? SHORT_ESCAPES[bytes[++at]] : bytes[at];
    if (byte === 0) return void output.copy(bytesOf(bytes, string));
    target[to++] = byte;
  }
  output.length = to;
}
