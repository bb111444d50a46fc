// Formats that must visit each line do so in strings that hold one byte a character. Those are quick to
// slice and search, and unlike decoded text they keep split characters and bytes that are not UTF-8.

/** UTF-8 bytes, one a character. */
export type ByteText = string;

/** How much is made into one string. A much longer one gets pages of its own, which are slow to get and to free. */
export const TEXT_PIECE_BYTES = 64 * 1024;

export const toByteText = (bytes: Buffer): ByteText => bytes.toString('latin1');
export const toBytes = (text: ByteText): Buffer => Buffer.from(text, 'latin1');

const NON_ASCII = /[^\0-\x7f]/;

export const encodeText = (text: string): ByteText =>
  NON_ASCII.test(text) ? toByteText(Buffer.from(text)) : text;
export const decodeText = (text: ByteText): string =>
  NON_ASCII.test(text) ? toBytes(text).toString() : text;

export const isBlank = (text: ByteText): boolean => !/[^ \t\r\n]/.test(text);
export const withoutCr = (text: ByteText): ByteText => (text.endsWith('\r') ? text.slice(0, -1) : text);
export const withoutBom = (text: ByteText): ByteText =>
  text.startsWith('\xef\xbb\xbf') ? text.slice(3) : text;

/** Text that grows by parts. With `+=`, each part would cost 32 bytes or more, however short. */
export class TextBuilder {
  length = 0;
  #joined: ByteText = '';
  #parts: ByteText[] = [];

  append(text: ByteText): void {
    this.length += text.length;
    if (this.#parts.push(text) === 1024) this.toString();
  }

  toString(): ByteText {
    this.#joined += this.#parts.join('');
    this.#parts = [];
    return this.#joined;
  }
}
