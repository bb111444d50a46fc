// `--grep`: whether a record's JSON holds a text, however the JSON spells it.
import { BACKSLASH } from '../json/ascii.js';

const ESCAPES = /(?:\\u[\da-fA-F]{4}|\\.)+/g;

export const literally = (text: string, flags: string): RegExp =>
  new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), flags);

/** Makes a test of the records in `bytes`, which are to be asked about in order. */
export type Grep = (bytes: Buffer) => (start: number, end: number) => boolean;

export function grepFor(text: string, ignoreCase = false): Grep {
  const wanted = Buffer.from(text);
  const expression = literally(text, ignoreCase ? 'i' : '');
  // Text with a backslash may have been copied from JSON, escapes and all.
  const mayBeJson = text.includes('\\');
  const isIn = (json: string): boolean =>
    expression.test(json.replace(ESCAPES, (escapes) => JSON.parse(`"${escapes}"`))) ||
    (mayBeJson && expression.test(json));
  return (bytes) => {
    let [nextHit, nextEscape] = [-1, -1];
    return (start, end) => {
      if (nextEscape < start) nextEscape = bytes.indexOf(BACKSLASH, start) >>> 0;
      if (ignoreCase || nextEscape < end) return isIn(bytes.toString('utf8', start, end - 1));
      if (nextHit < start) nextHit = bytes.indexOf(wanted, start) >>> 0;
      return nextHit + wanted.length < end;
    };
  };
}
