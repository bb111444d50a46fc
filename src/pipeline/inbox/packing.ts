// Frees space on a full disk by compressing the end of a sealed inbox file into pieces beside it.
// The piece `<file>.<offset>.gz` holds the file's bytes from that offset on, up to the next piece.
// Invariant: a file is cut to a piece's offset only once that piece is durable. So the pieces that follow on
// from the file's size are whole, and any other is a leftover that no one reads.
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { syncFolder } from '../../spool/folder.js';
import { PRIVATE_FILE } from '../../spool/segment-files.js';
import { tryLock } from '../../support/file-lock.js';
import { KiB } from '../../support/units.js';
import { openToRead, readHeader } from './files.js';

export const BLOCK_BYTES = 4 * KiB;
const MAX_SPAN = 256 * KiB;

const piecePath = (path: string, offset: number): string => `${path}.${offset}.gz`;
const wholeBlocks = (bytes: number): number => Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;

/** The name of the inbox file that a piece belongs to. Undefined for any other name. */
export const fileOfPiece = (name: string): string | undefined => /^(.+\.log)\.\d+\.gz$/.exec(name)?.[1];

/** What was cut from a file that now has this `size`. Nearly always nothing. */
export function packedEnd(path: string, size: number): Buffer {
  const parts: Buffer[] = [];
  for (let offset = size; fs.existsSync(piecePath(path, offset)); ) {
    const descriptor = openToRead(piecePath(path, offset));
    try {
      parts.push(gunzipSync(fs.readFileSync(descriptor), { maxOutputLength: MAX_SPAN }));
    } finally {
      fs.closeSync(descriptor);
    }
    const { length } = parts[parts.length - 1];
    if (length === 0) break;
    offset += length;
  }
  return Buffer.concat(parts);
}

/** Packs one more piece of at most `freeBytes`, and tells whether that freed any space. */
export function packPiece(path: string, freeBytes: number): boolean {
  const descriptor = fs.openSync(
    path,
    fs.constants.O_RDWR | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK,
  );
  try {
    if (!tryLock(descriptor, path, 'shared')) return false;
    const { size } = fs.fstatSync(descriptor);
    const end = wholeBlocks(size);
    const longest = Math.min(MAX_SPAN, end - wholeBlocks(readHeader(path).length));
    for (let span = longest; span > BLOCK_BYTES; span = wholeBlocks(span / 2)) {
      const offset = end - span;
      const bytes = Buffer.allocUnsafe(size - offset);
      if (fs.readSync(descriptor, bytes, 0, bytes.length, offset) < bytes.length) return false;
      const piece = gzipSync(bytes);
      if (wholeBlocks(piece.length) >= span) return false;
      if (wholeBlocks(piece.length) > freeBytes) continue;
      storePiece(piecePath(path, offset), piece);
      fs.ftruncateSync(descriptor, offset);
      fs.fsyncSync(descriptor);
      return true;
    }
    return false;
  } finally {
    fs.closeSync(descriptor);
  }
}

function storePiece(path: string, piece: Buffer): void {
  fs.rmSync(path, { force: true });
  try {
    fs.writeFileSync(path, piece, { flag: 'wx', mode: PRIVATE_FILE, flush: true });
  } catch (error) {
    fs.rmSync(path, { force: true });
    throw error;
  }
  syncFolder(dirname(path));
}
