const PIECE_LENGTH = 16_384;

/**
 * Cuts text between characters, and not inside a CRLF. Replacing in a huge string all at once
 * would take many times its size on the heap.
 */
export function* piecesOf(text: string): Generator<string> {
  for (let start = 0; start < text.length; ) {
    let end = start + PIECE_LENGTH;
    if (/[\n\udc00-\udfff]/.test(text.charAt(end))) end++;
    yield text.slice(start, end);
    start = end;
  }
}
