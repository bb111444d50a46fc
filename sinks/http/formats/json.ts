// What the collectors' encoders share in writing JSON.
import { isUtf8 } from 'node:buffer';
import { BACKSLASH, QUOTE, RETURN, SPACE } from '../../../src/json/ascii.js';
import { type ByteWriter, Literal } from '../../../src/json/byte-writer.js';
import type { JsonType } from '../../common/fields.js';

const [LETTER_R, LETTER_T] = Buffer.from('rt');

/** An object's members without its braces, to stand among others. */
export const members = (object: object): string => JSON.stringify(object).slice(1, -1);

/** An object's members, to follow others. */
export const laterFields = (object: object): Literal => new Literal(members(object) && `,${members(object)}`);

/** What comes before a field's value, when the field is not the first. */
export const fieldLead = (name: string): Literal => new Literal(`,${JSON.stringify(name)}:`);

/** A field's lead under its own name, or renamed because a collector would refuse or misread it. */
export class Leads {
  readonly own: Literal;
  readonly #renamed: Partial<Record<JsonType, Literal>> = {};

  constructor(private readonly name: string) {
    this.own = fieldLead(name);
  }

  /** `status` becomes `status_number`, and `service.name` becomes `service_object.name`. */
  renamed(type: JsonType): Literal {
    this.#renamed[type] ??= fieldLead(this.name.replace(/\.|$/, `_${type}$&`));
    return this.#renamed[type];
  }
}

export function writeNanos(out: ByteWriter, seconds: number, nanos: number): void {
  out.integer(seconds);
  out.digits(nanos, 9);
}

/** Writes JSON text as a string that holds it. */
export function writeAsString(out: ByteWriter, json: Buffer, start: number, end: number): void {
  out.reserve(2 * (end - start) + 2);
  const { bytes } = out;
  let length = out.length;
  bytes[length++] = QUOTE;
  for (let at = start; at < end; at++) {
    let byte = json[at];
    if (byte === QUOTE || byte === BACKSLASH) bytes[length++] = BACKSLASH;
    else if (byte < SPACE) {
      // A record's only control characters are the blanks between its tokens.
      bytes[length++] = BACKSLASH;
      byte = byte === RETURN ? LETTER_R : LETTER_T;
    }
    bytes[length++] = byte;
  }
  bytes[length++] = QUOTE;
  out.length = length;
}

/** A byte that is not UTF-8 would get its record, or the whole request, refused. It becomes U+FFFD. */
export function finish(out: ByteWriter): Buffer {
  const body = out.written();
  return isUtf8(body) ? body : Buffer.from(body.toString());
}

/** Whether these bytes come to more than `limit` after `finish`, which can triple them. */
export function isLongerThan(limit: number, bytes: Buffer, start: number, end: number): boolean {
  if (3 * (end - start) <= limit) return false;
  return end - start > limit || Buffer.byteLength(bytes.toString('utf8', start, end)) > limit;
}
