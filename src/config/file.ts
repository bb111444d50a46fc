// A config's file as text. Telling whether it has changed needs no parser, so the delivery thread loads none until then.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { describeError, errorCode } from '../support/text.js';
import { ConfigError } from './problems.js';
import type { Config } from './schema.js';

export const hashOf = (text: string): string => createHash('sha256').update(text).digest('hex');

export function readConfigText(file: string): string {
  try {
    return legacyHookDecode(readFileSync(file));
  } catch (error) {
    const known: Record<string, string> = {
      ENOENT: 'there is no such config file; "topiclog init" writes one',
      EISDIR: 'this is a folder; name the config file in it',
    };
    throw new ConfigError([`${file}: ${known[errorCode(error) ?? ''] ?? describeError(error)}`]);
  }
}

/** False for a file that cannot be read. */
export function hasChanged({ file, textHash }: Config): boolean {
  try {
    return file !== undefined && hashOf(readConfigText(file)) !== textHash;
  } catch {
    return false;
  }
}
