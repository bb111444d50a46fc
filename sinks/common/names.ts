// Placeholders in the names of files and objects.
import { crc32 } from 'node:zlib';
import { listPlaceholders, SINK_NAMES, Template } from '../../src/record/placeholders.js';

export const MAX_WORD_BYTES = 64;

/** Makes any word part of one short file name. Different words stay different. */
export function encodeWord(word: string): string {
  const encoded = word.replace(/^-|[^\p{L}\p{M}\p{N}_-]/gu, (character) =>
    Buffer.from(character).toString('hex').toUpperCase().replace(/../g, '%$&'),
  );
  if (Buffer.byteLength(encoded) <= MAX_WORD_BYTES) return encoded;
  const hash = `~${crc32(word).toString(16).padStart(8, '0')}`;
  const { read } = new TextEncoder().encodeInto(encoded, new Uint8Array(MAX_WORD_BYTES - hash.length));
  return encoded.slice(0, read) + hash;
}

export const encodeHost = (hostname: string): string => hostname.split('.').map(encodeWord).join('.');

/** Says what is wrong with the placeholders in an option's value, given the names of the key's words. */
export function placeholderProblem(
  option: string,
  value: string,
  keyWords: readonly string[],
): string | undefined {
  const known = [...new Set([...keyWords, ...SINK_NAMES])].filter(
    (name) => new Template(`{${name}}`).names.length > 0,
  );
  const unknown = value.match(/\{[^{}/]*\}/g)?.find((found) => !known.includes(found.slice(1, -1)));
  return unknown && `unknown placeholder ${unknown}; a ${option} may hold ${listPlaceholders(known)}`;
}
