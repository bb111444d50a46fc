// From winston's `info` to one line of JSON. The JSON that the logger's format wrote is the record, since a format may
// hide or rename fields. It only gains what winston leaves out: a time, and the message and stack of an error.
import { stripVTControlCharacters } from 'node:util';
import { stringify } from 'safe-stable-stringify';
import { isError, serializeError } from '../support/errors.js';
import { describeError } from '../support/text.js';
import { type Fields, FORMATTED, type Info, isObject, LEVEL, LOGGED_ERROR } from './info.js';

/** Errors are looked for in so many levels of objects. */
const ERROR_DEPTH = 4;

/** Without its newline. It never throws. */
export function recordOf(info: Info): string {
  try {
    const [json, record] = formattedJson(info) ?? ownJson(info);
    const line = mend(record, info) || /[\n\r]/.test(json) ? JSON.stringify(record) : json;
    const hasTime = 'timestamp' in record || 'time' in record || '@timestamp' in record;
    return hasTime ? line : `{"time":${Date.now()},${line.slice(1)}`;
  } catch (error) {
    const message = typeof info.message === 'string' ? info.message : undefined;
    return JSON.stringify({
      time: Date.now(),
      level: info[LEVEL],
      message,
      unreadable: describeError(error),
    });
  }
}

function formattedJson(info: Info): [string, Fields] | undefined {
  const formatted = info[FORMATTED];
  if (typeof formatted !== 'string') return undefined;
  const json = withoutColours(formatted).trim();
  // A message that looks like JSON is still a message.
  if (json[0] !== '{' || (typeof info.message === 'string' && json === withoutColours(info.message).trim()))
    return undefined;
  try {
    return [json, JSON.parse(json)];
  } catch {
    return undefined;
  }
}

const stringifyInOrder = stringify.configure({ deterministic: false });

function ownJson(info: Info): [string, Fields] {
  const json = stringifyInOrder({ ...info }, (_, value) =>
    typeof value === 'bigint' ? String(value) : value,
  );
  return [json as string, JSON.parse(json as string)];
}

const withoutColours = (text: string): string =>
  text[0] === '\u001b' ? stripVTControlCharacters(text) : text;

/** Gives whether it changed the record. */
function mend(record: Fields, info: Info): boolean {
  const { level, message } = record;
  const error = info[LOGGED_ERROR];
  if (error) {
    if (isObject(message)) Object.assign(record, { ...message, ...record });
    if (typeof message !== 'string') record.message = error.message;
    record.stack ??= stripVTControlCharacters(hiddenFieldsOf(error).stack ?? '');
  }
  record.level = typeof level === 'string' ? withoutColours(level) : (level ?? info[LEVEL]);
  if (typeof record.message === 'string') record.message = withoutColours(record.message);
  const restored = restoreErrors(record, info, ERROR_DEPTH);
  return restored || error !== undefined || record.level !== level || record.message !== message;
}

/** JSON leaves out an error's message and stack. This adds them wherever the format kept the error. */
function restoreErrors(written: Fields, logged: Fields, depth: number): boolean {
  let changed = false;
  for (const name in written) {
    const copy = written[name];
    if (!isObject(copy)) continue;
    const value = logged[name];
    if (!isObject(value)) continue;
    if (depth > 1 && restoreErrors(copy, value, depth - 1)) changed = true;
    if (!isError(value) || 'stack' in copy || 'toJSON' in value) continue;
    written[name] = { ...hiddenFieldsOf(value), ...copy };
    changed = true;
  }
  return changed;
}

function hiddenFieldsOf(error: Error): Fields & { stack: string | undefined } {
  const { type, message, stack, aggregateErrors } = serializeError(error);
  return { type, message, stack, aggregateErrors };
}
