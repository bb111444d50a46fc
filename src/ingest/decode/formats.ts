// The values of a source's `format` that give a line its fields. The containers' are unwrapped by framing.
import type { ByteWriter } from '../../json/byte-writer.js';
import { writeLogfmt } from './logfmt.js';

/** If the message fits, it writes the record, with no newline, and gives true. Otherwise it writes nothing. */
export type Format = (output: ByteWriter, bytes: Buffer, start: number, end: number) => boolean;

/** Whether `redact` would change this record or text. */
export type HoldsSecret = (bytes: Buffer) => boolean;

export function formatNamed(name: string | undefined, holdsSecret: HoldsSecret): Format | undefined {
  if (name !== 'logfmt') return undefined;
  return (output, bytes, start, end) => {
    const before = output.length;
    const fit = writeLogfmt(output, bytes, start, end);
    // A line with an open quote is text, unless it has a secret field: closing the quote is the surer way to redact it.
    if (fit === 'open quote' && !holdsSecret(output.written().subarray(before))) output.length = before;
    return output.length > before;
  };
}
