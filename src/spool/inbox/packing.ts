// Frees space on a full disk by compressing the end of a sealed inbox file into pieces beside it.
// The piece `<file>.<offset>.gz` holds the file's bytes from that offset on, up to the next piece.
// Invariant: a file is cut to a piece's offset only once that piece is durable. So the pieces that follow on
// from the file's size are whole, and any other is a leftover that no one reads.
import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { tryLock } from '../../support/file-lock.js';
import { ignoring } from '../../support/text.js';
import { KiB } from '../../support/units.js';
import { syncFolder } from '../folder.js';
import { PRIVATE_FILE } from '../segment-files.js';
import { readHeader, withInboxFile } from './files.js';

export const BLOCK_BYTES = 4 * KiB;
const MAX_SPAN = 256 * KiB;

const piecePath = (path: string, offset: number): string => `${path}.${offset}.gz`;
const wholeBlocks = (bytes: number): number => Math.ceil(bytes / BLOCK_BYTES) * BLOCK_BYTES;

/** The name of the inbox file that a piece belongs to. Undefined for any other name. */
export const fileOfPiece = (name: string): string | undefined => /^(.+\.log)\.\d+\.gz$/.exec(name)?.[1];

/** The pieces that were cut from a file that now has this `size`. Nearly always there are none. */
function* piecesOf(path: string, size: number): Generator<{ offset: number; end: number; packed: Buffer }> {
  for (let offset = size; fs.existsSync(piecePath(path, offset)); ) {
    const packed = withInboxFile(piecePath(path, offset), (descriptor) => fs.readFileSync(descriptor));
    const end = offset + packed.readUInt32LE(packed.length - 4); // gzip ends with the length of its content.
    if (end === offset) return;
    yield { offset, end, packed };
    offset = end;
  }
}

/** The size of a file of `size` bytes, with its pieces. */
export function unpackedSize(path: string, size: number): number {
  let total = size;
  for (const { end } of piecesOf(path, size)) total = end;
  return total;
}

/** Reads from `position` on out of the pieces of a file of `size` bytes, and tells how many bytes it got. */
export function readPacked(path: string, size: number, into: Buffer, position: number): number {
  let done = 0;
  for (const { offset, end, packed } of piecesOf(path, size)) {
    if (done === into.length || position < size) break;
    if (end > position)
      done += gunzipSync(packed, { maxOutputLength: MAX_SPAN }).copy(into, done, position + done - offset);
  }
  return done;
}

/** Packs one more piece, as large as the disk takes, and tells how many bytes that freed. */
export const packPiece = (path: string): number =>
  withInboxFile(path, (descriptor) => packEnd(path, descriptor), fs.constants.O_RDWR);

function packEnd(path: string, descriptor: number): number {
  if (!tryLock(descriptor, path, 'shared')) return 0;
  const { size } = fs.fstatSync(descriptor);
  const end = wholeBlocks(size);
  const longest = Math.min(MAX_SPAN, end - wholeBlocks(readHeader(path).length));
  for (let span = longest; span > BLOCK_BYTES; span = wholeBlocks(span / 2)) {
    const offset = end - span;
    const bytes = Buffer.allocUnsafe(size - offset);
    if (fs.readSync(descriptor, bytes, 0, bytes.length, offset) < bytes.length) return 0;
    const piece = gzipSync(bytes);
    if (wholeBlocks(piece.length) >= span) return 0;
    if (!storePiece(piecePath(path, offset), piece)) continue;
    fs.ftruncateSync(descriptor, offset);
    fs.fsyncSync(descriptor);
    return span - wholeBlocks(piece.length);
  }
  return 0;
}

/** False if it does not fit. */
function storePiece(path: string, piece: Buffer): boolean {
  fs.rmSync(path, { force: true });
  try {
    fs.writeFileSync(path, piece, { flag: 'wx', mode: PRIVATE_FILE, flush: true });
  } catch (error) {
    fs.rmSync(path, { force: true });
    return ignoring('ENOSPC', 'EDQUOT')(error) ?? false;
  }
  syncFolder(dirname(path));
  return true;
}
