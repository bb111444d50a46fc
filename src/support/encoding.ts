/** The text of `bytes`, with U+FFFD for those that are not text in this encoding; or, if `fatal`, an error. */
export function decode(bytes: Buffer, encoding: string, fatal = false): string {
  const decoder = new TextDecoder(encoding, { fatal, ignoreBOM: true });
  // Without `stream`, some versions of Node read windows-1252 as ISO 8859-1, which has no euro sign.
  return decoder.decode(bytes, { stream: true }) + decoder.decode();
}

/** Undefined if some bytes are not text in this encoding. */
export function decodeStrictly(bytes: Buffer, encoding: string): string | undefined {
  try {
    return decode(bytes, encoding, true);
  } catch {
    return undefined;
  }
}

export const startsAsGzip = (bytes: Buffer): boolean => bytes[0] === 0x1f && bytes[1] === 0x8b;
