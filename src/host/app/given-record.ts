// A record that a caller hands over with its key, through `publish` or `send`.

import { textRecord } from '../../ingest/decode/text.js';
import { compactJson } from '../../json/compact.js';
import { keyProblem } from '../../record/key.js';
import type { Levels } from '../../record/levels.js';
import { MAX_RECORD } from '../../spool/inbox/files.js';
import { describeError } from '../../support/text.js';
import { formatSize, KiB } from '../../support/units.js';
import { objectJson } from './object-json.js';

/** Text such as "{user} has left" is a message, and not a record that is broken. */
const MEANT_AS_JSON = /^\s*\{(\s*["']|.*\}\s*$)/s;
/** An inbox line holds the key too. */
const MAX_BYTES = MAX_RECORD - 2 * KiB;

/** The record's JSON, on one line. Text that is not JSON is its message. Throws a TypeError that says why not. */
export function recordJson(key: string, record: object | string, levels: Levels): string {
  const problem =
    typeof key === 'string' ? keyProblem(key) : 'a key is a string, such as "core.error.important"';
  if (problem) throw new TypeError(problem);
  const json: string | undefined =
    typeof record === 'string' ? fromText(key, record, levels) : objectJson(record);
  if (json?.[0] !== '{') throw new TypeError('a record is an object or a string');
  if (json.length * 3 > MAX_BYTES && Buffer.byteLength(json) > MAX_BYTES)
    throw new TypeError(`a record is less than ${formatSize(MAX_RECORD)}`);
  return json;
}

function fromText(key: string, text: string, levels: Levels): string {
  if (!MEANT_AS_JSON.test(text)) return textRecord(text, levels, levels.known(key.split('.')[1] ?? ''));
  const json = text.trim();
  try {
    JSON.parse(json);
  } catch (error) {
    throw new TypeError(`the record looks like JSON but is not: ${describeError(error)}`);
  }
  return String(compactJson(Buffer.from(json))).trimEnd();
}
