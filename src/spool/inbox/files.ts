// What an inbox is on disk. Each writer appends to its own numbered files, whose names are never used again.
// A file is locked before it appears and stays so while it may grow. Its first line is a header.
import { randomBytes } from 'node:crypto';
import { closeSync, constants, openSync, readdirSync, readSync } from 'node:fs';
import { NEWLINE, TAB } from '../../json/ascii.js';
import { keyProblem } from '../../record/key.js';
import { ignoring } from '../../support/text.js';
import { KiB, MiB } from '../../support/units.js';

/** The source's name, which no config can give to another. */
export const INBOX = '(inbox)';
/** Beside each file's offset, the source's checkpoints hold the total of the headers' `overflowed`. */
export const OVERFLOWED = 'overflowed';
/** A new file has this suffix until it is locked and has its header. */
export const TEMP_SUFFIX = '.new';
export const MAX_RECORD = 64 * MiB;

const MAX_HEADER = 64 * KiB;
const NAME = /^(.+)\.(\d{9})\.log$/;

export interface Header {
  /** Whether a line may be a `keyedLine`. */
  keyed: boolean;
  /** The logger's own level names and their numbers. */
  levels: Record<string, number>;
  /** See `AppKeying.system`. */
  system?: string;
  /** See `Receipt.printed`. */
  printed?: readonly string[];
  /** The digests of the steps that its records have been through: see step-notes.ts. */
  steps?: readonly string[];
  /** How many records the writer had to send to stderr since its last file. */
  overflowed: number;
}

export interface InboxFile {
  name: string;
  writer: string;
  index: number;
}

/** Writers sort by their start, so that a process's records come after those of the one that it replaced. */
export const newWriterName = (): string => `${Date.now()}-${process.pid}-${randomBytes(6).toString('hex')}`;

export const fileName = (writer: string, index: number): string =>
  `${writer}.${String(index).padStart(9, '0')}.log`;

/** In the order in which they are to be read. */
export function listInbox(folder: string): InboxFile[] {
  return namesIn(folder).flatMap((name) => {
    const [, writer, index] = NAME.exec(name) ?? [];
    return writer === undefined ? [] : { name, writer, index: Number(index) };
  });
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder).sort();
  } catch (error) {
    return ignoring('ENOENT')(error) ?? [];
  }
}

/** Other users may write to the folder, so links are not followed and a pipe is not waited for. */
export const openInboxFile = (path: string, mode = constants.O_RDONLY): number =>
  openSync(path, mode | constants.O_NOFOLLOW | constants.O_NONBLOCK);

export function withInboxFile<T>(path: string, use: (descriptor: number) => T, mode?: number): T {
  const descriptor = openInboxFile(path, mode);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export const headerLine = (header: Header): string => `${JSON.stringify({ inbox: header })}\n`;

/** A file that lost its header with the power is read as plain lines from its start. */
export function readHeader(path: string): Header & { length: number } {
  const bytes = Buffer.allocUnsafe(MAX_HEADER);
  const head = bytes.subarray(
    0,
    withInboxFile(path, (descriptor) => readSync(descriptor, bytes)),
  );
  const length = head.indexOf(NEWLINE) + 1;
  const { inbox } = Object(parseJson(head.toString('utf8', 0, length)));
  return { keyed: false, levels: {}, overflowed: 0, ...inbox, length: inbox ? length : 0 };
}

/** The key stands last, so that the line is redacted like any other. */
export const keyedLine = (key: string, json: string): string => `${json}\t${JSON.stringify(key)}\n`;

/** Takes whole keyed lines apart. A line with no key, or a damaged one, is left to be keyed by its fields. */
export function splitKeys(lines: Buffer): { bytes: Buffer; keys?: (string | undefined)[] } {
  if (!lines.includes(TAB)) return { bytes: lines };
  const keys: (string | undefined)[] = [];
  let records = '';
  for (const line of lines.toString('utf8', 0, lines.length - 1).split('\n')) {
    const tab = line.lastIndexOf('\t"');
    const given = tab === -1 ? undefined : parseJson(line.slice(tab));
    const key = typeof given === 'string' && !keyProblem(given) ? given : undefined;
    keys.push(key);
    records += `${key === undefined ? line : line.slice(0, tab)}\n`;
  }
  return { bytes: Buffer.from(records), keys };
}

export function parseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
