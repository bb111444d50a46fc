// A request's body, from the wire to lines. All of it is checked before any of it is accepted.
import type { IncomingMessage } from 'node:http';
import type { Readable, Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { NEWLINE } from '../../record/ascii.js';
import { compactJson, isJsonObject } from '../../record/compact.js';
import type { Lines } from '../../record/records.js';
import { Scanner } from '../../record/scanner.js';
import { INVALID } from '../../record/tokens.js';
import { describeError } from '../../support/text.js';
import { formatSize, KiB } from '../../support/units.js';
import type { Framer } from '../framing/framer.js';
import { LF } from '../framing/newline.js';
import { Refusal } from './refusal.js';

const lineScanner = new Scanner([]);

const unzip = (): Transform => createUnzip({ chunkSize: 64 * KiB });
const UNPACKERS = new Map([
  ['gzip', unzip],
  ['x-gzip', unzip],
  ['deflate', unzip],
  ['br', createBrotliDecompress],
]);

const tooLarge = (maxBody: number): Refusal =>
  new Refusal(413, `the body is over maxBody (${formatSize(maxBody)}); send it in parts`);

const codingOf = ({ headers }: IncomingMessage): string =>
  headers['content-encoding']?.toLowerCase() || 'identity';

/** Refuses a body that its headers already rule out. */
export function checkBodyHeaders(request: IncomingMessage, maxBody: number): void {
  if (Number(request.headers['content-length']) > maxBody) throw tooLarge(maxBody);
  if (codingOf(request) !== 'identity' && !UNPACKERS.has(codingOf(request))) {
    throw new Refusal(415, 'the Content-Encoding may be gzip, deflate or br', {
      'accept-encoding': 'gzip, deflate, br',
    });
  }
  if (/^(multipart\/|application\/(x-protobuf|(x-)?msgpack))/i.test(request.headers['content-type'] ?? '')) {
    throw new Refusal(415, 'send JSON or lines of text as the body itself (curl: --data-binary @file)');
  }
}

/** Reads and unpacks the body. After each step it waits for `hold`, which is told the size so far. */
export async function readBody(
  request: IncomingMessage,
  maxBody: number,
  hold: (bytes: number) => Promise<void>,
): Promise<Buffer> {
  const unpacker = UNPACKERS.get(codingOf(request))?.();
  if (unpacker) request.on('error', (error) => unpacker.destroy(error)).pipe(unpacker);
  const stream: Readable = unpacker ?? request;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    // To destroy the request would be to hang up without an answer.
    for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBody) break;
      await hold(size);
    }
  } catch (error) {
    throw new Refusal(400, `cannot ${unpacker ? 'unpack' : 'read'} the body: ${describeError(error)}`);
  } finally {
    request.unpipe().resume();
    unpacker?.destroy();
  }
  if (size > maxBody) throw tooLarge(maxBody);
  return chunks.length === 1 ? chunks[0] : Buffer.concat(chunks, size);
}

/** The body's records, as whole lines. The Content-Type matters only to a body that is not JSON. */
export function frameBody(body: Buffer, contentType: string | undefined, framer: Framer): Buffer {
  if (body[0] === 0x1f && body[1] === 0x8b) {
    throw new Refusal(415, 'the body is gzip: send it with "Content-Encoding: gzip"');
  }
  let lines = bytesOf(framer.push(asLines(body)));
  // They may have to wait for room, and meanwhile framers reuse their memory.
  if (lines.buffer !== body.buffer) lines = Buffer.from(lines);
  if (framer.held > 0) lines = Buffer.concat([lines, bytesOf(framer.end())]);

  const head = lines.toString('latin1', 0, KiB);
  const meantAsJson = /^application\/json *(;|$)/i.test(contentType ?? '') || /^\s*\[\s*\{\s*"/.test(head);
  const start = head.search(/\S/);
  if (meantAsJson && start >= 0 && !isJsonObject(lines.subarray(start, lines.indexOf('\n', start)))) {
    throw new Refusal(400, 'the body is not a valid JSON object, an array of objects, or NDJSON');
  }
  return lines;
}

function asLines(body: Buffer): Buffer {
  const isNdjson = body[lineScanner.scan(body, 0)] === NEWLINE;
  return isNdjson ? body : (compactJson(body) ?? splitRunTogether(body) ?? body);
}

/** Lines for `{…}{…}`, which is what `curl -d @file` makes of NDJSON; undefined for anything else. */
function splitRunTogether(body: Buffer): Buffer | undefined {
  const parts: Buffer[] = [];
  for (let at = 0; at < body.length; ) {
    const end = lineScanner.scan(body, at);
    if (end === INVALID) return undefined;
    parts.push(body.subarray(at, end), LF.bytes);
    at = end;
  }
  return Buffer.concat(parts);
}

function bytesOf({ bytes, oversized }: Lines): Buffer {
  if (oversized) throw new Refusal(413, oversized[0].reason);
  return bytes;
}
