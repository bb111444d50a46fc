import { compactJson, isJsonObject } from '../../json/compact.js';
import { type ByteText, toBytes, toByteText } from './byte-text.js';
import { UNFINISHED_TEXT_MS } from './line.js';

/** Broken JSON counts too. */
export function looksLikeObject(text: ByteText): boolean {
  if (text.startsWith('{"')) return true;
  return /^[ \t]*\{/.test(text) && isJsonObject(toBytes(text));
}

/** A line for an object, or for each object of an array; undefined for anything else. */
export function jsonLines(document: ByteText): ByteText[] | undefined {
  const lines = compactJson(toBytes(document));
  return lines && toByteText(lines).split('\n').slice(0, -1);
}

/** Whether a line that lacks its end is to be taken after `idleMs`. Half a JSON object never is. */
export function isDue(text: ByteText, idleMs: number): boolean {
  if (!/^[ \t]*\{[ \t]*("|\}|$)/.test(text)) return idleMs >= UNFINISHED_TEXT_MS;
  return text.trimEnd().endsWith('}') && isJsonObject(toBytes(text));
}
