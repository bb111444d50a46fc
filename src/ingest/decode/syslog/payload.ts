// A syslog message whose text is itself a record: a JSON object, or logfmt where the source says so.
import { ByteWriter } from '../../../json/byte-writer.js';
import { Scanner } from '../../../json/scanner.js';
import { writeLogfmt } from '../logfmt.js';

/** `@cee:` is rsyslog's mark for JSON. */
const JSON_OPENING = /^ *(?:@cee: *)?(?=\{\s*")/;

/** The fields that a record can get from the header. */
const HEADER_NAMES = [
  'time',
  'severity',
  'facility',
  'hostname',
  'app',
  'pid',
  'msgid',
  'structuredData',
  'syslog',
] as const;
export type HeaderName = (typeof HEADER_NAMES)[number];

export interface Payload {
  /** On one line. */
  json: string;
  /** Those of the header's names that it has too. */
  names: readonly HeaderName[];
}

const scanner = new Scanner(
  HEADER_NAMES.map((name, slot) => ({ steps: [name], slot })),
  { multiline: true },
);
const scratch = new ByteWriter();

/** The object that the text is, unless it is empty or has a `syslog` field of its own. */
export function payloadOf(text: string, isLogfmt: boolean): Payload | undefined {
  const opening = JSON_OPENING.exec(text);
  if (!opening && !isLogfmt) return undefined;
  scratch.clear();
  if (opening) scratch.text(text.slice(opening[0].length));
  else {
    const pairs = Buffer.from(text.replaceAll('\n', ' '));
    if (writeLogfmt(scratch, pairs, 0, pairs.length) !== 'whole') return undefined;
  }
  const json = opening ? text.slice(opening[0].length) : scratch.written().toString();
  scratch.byte(0); // No JSON holds one, so the scan cannot run on into an earlier message's bytes.
  if (scanner.scan(scratch.bytes, 0) !== scratch.length - 1) return undefined;
  const names: HeaderName[] = [];
  for (let index = 0; index < scanner.hitCount; index++) names.push(HEADER_NAMES[scanner.hits[index].slot]);
  if (names.includes('syslog')) return undefined;
  return { json: json.includes('\n') || json.includes('\r') ? json.replace(/[\r\n]/g, '') : json, names };
}
