// A request's body, as batches of lines. All of it is checked before any of it is accepted.
import { isJsonObject } from '../../record/compact.js';
import type { Lines } from '../../record/records.js';
import { KiB } from '../../support/units.js';
import { CONTAINER_FORMATS } from '../framing/container.js';
import type { Framer } from '../framing/framer.js';
import type { FramingOptions } from '../options.js';
import { piecesOf } from './pieces.js';
import { Refusal } from './refusal.js';

/**
 * The batches are framed as they are asked for, so that the body is held only once.
 * The Content-Type matters only to a body that is not JSON.
 */
export function batchesOf(
  body: Buffer,
  contentType: string | undefined,
  { format, maxRecord }: FramingOptions,
  newFramer: () => Framer,
): Iterable<Buffer> {
  if (body[0] === 0x1f && body[1] === 0x8b) {
    throw new Refusal(415, 'the body is gzip: send it with "Content-Encoding: gzip"');
  }
  const pieces = piecesOf(body);
  // A container's lines are measured after decoding, which may triple them.
  const longestRecord = body.length * (format in CONTAINER_FORMATS ? 3 : 1);
  if (longestRecord > maxRecord) for (const _ of frame(pieces, contentType, newFramer()));
  return frame(pieces, contentType, newFramer());
}

function* frame(
  pieces: (() => Buffer)[],
  contentType: string | undefined,
  framer: Framer,
): Generator<Buffer> {
  let isFirst = true;
  for (const [index, make] of pieces.entries()) {
    const piece = make();
    let lines = bytesOf(framer.push(piece));
    // They may have to wait for room, and meanwhile framers reuse their memory.
    if (lines.buffer !== piece.buffer) lines = Buffer.from(lines);
    if (index === pieces.length - 1 && framer.held > 0) lines = Buffer.concat([lines, bytesOf(framer.end())]);
    if (lines.length === 0) continue;
    if (isFirst) checkFirstRecord(lines, contentType);
    isFirst = false;
    yield lines;
  }
}

function bytesOf({ bytes, oversized }: Lines): Buffer {
  if (oversized) throw new Refusal(413, oversized[0].reason);
  return bytes;
}

function checkFirstRecord(lines: Buffer, contentType: string | undefined): void {
  const head = lines.toString('latin1', 0, KiB);
  const meantAsJson = /^application\/json *(;|$)/i.test(contentType ?? '') || /^\s*\[\s*\{\s*"/.test(head);
  const start = head.search(/\S/);
  if (meantAsJson && start >= 0 && !isJsonObject(lines.subarray(start, lines.indexOf('\n', start)))) {
    throw new Refusal(400, 'the body is not a valid JSON object, an array of objects, or NDJSON');
  }
}
