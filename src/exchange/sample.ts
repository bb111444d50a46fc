// Keeping a share of the records. By a field, the choice depends on its value alone: every process and machine
// keeps the same traces, and those kept at a low rate are among those kept at a higher one.
import type { FieldValues } from '../conditions/field-values.js';

/** FNV-1a, then MurmurHash3's final mix, since ids often differ only in their last characters. */
function fractionOf(bytes: Buffer, start: number, end: number): number {
  let hash = 0x811c9dc5 | 0;
  for (let at = start; at < end; at++) hash = Math.imul(hash ^ bytes[at], 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return ((hash ^ (hash >>> 16)) >>> 0) / 2 ** 32;
}

/** A hash of the value of `field`, from 0 up to 1. Undefined when the record has no value there. */
export function sampleHash(field: number, values: FieldValues): number | undefined {
  if (field === -1 || !values.select(field) || !values.isScalar) return undefined;
  if (values.hasEscapes) {
    const decoded = Buffer.from(values.text());
    return fractionOf(decoded, 0, decoded.length);
  }
  const quote = values.isString ? 1 : 0;
  const start = values.start + quote;
  const end = values.end - quote;
  return start === end ? undefined : fractionOf(values.bytes, start, end);
}
