// A request's body, in batches. All of it is checked before any of it is accepted.

import { containerOf } from '../../ingest/decode/format.js';
import type { Input } from '../../ingest/input.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { isJsonObject } from '../../json/compact.js';
import { startsAsGzip } from '../../support/encoding.js';
import type { Reporter } from '../../support/reporter.js';
import { KiB } from '../../support/units.js';
import type { Framer, StreamStart } from '../framing/framer.js';
import { createFramer } from '../framing/index.js';
import { InputBuilder } from '../framing/input-builder.js';
import { describeProtocol, otherProtocol } from '../listener/protocols.js';
import type { FramingOptions } from '../options.js';
import { type Pieces, piecesOf } from './pieces.js';
import { Refusal } from './refusal.js';

export function checkContentType(contentType = ''): void {
  if (/^application\/x-protobuf/i.test(contentType))
    throw new Refusal(415, 'protobuf is taken as OTLP at /v1/logs, or as a Loki push at /loki/api/v1/push');
  if (/^(multipart\/|application\/(x-)?msgpack)/i.test(contentType))
    throw new Refusal(415, 'send JSON or lines of text as the body itself (curl: --data-binary @file)');
}

/**
 * The batches are framed as they are asked for, so that the body is held only once.
 * The Content-Type matters only to a body that is not JSON.
 */
export function batchesOf(
  body: Buffer,
  contentType: string | undefined,
  options: FramingOptions,
  start: StreamStart,
  report: Reporter,
): Iterable<Input> {
  if (startsAsGzip(body)) {
    throw new Refusal(415, 'the body is gzip: send it with "Content-Encoding: gzip"');
  }
  const other = otherProtocol(body, 'http');
  if (other) throw new Refusal(400, describeProtocol(other));
  const pieces = piecesOf(body);
  const batches = (): Iterable<Input> =>
    frame(pieces, contentType, options, createFramer(options, start, report));
  if (mayHoldOversized(body, pieces, options)) for (const _ of batches());
  return batches();
}

/** If so, the body is framed once beforehand, to be refused whole. */
function mayHoldOversized(body: Buffer, { parts }: Pieces, options: FramingOptions): boolean {
  const { format, encoding, maxRecord } = options;
  // A container's record may span lines, and triple as it is decoded. In UTF-16 a newline's byte may end no line.
  const spansParts = containerOf(format) || encoding.startsWith('utf-16') || body[0] >= 0xfe;
  return spansParts ? 3 * body.length > maxRecord : parts.some(({ length }) => length > maxRecord);
}

function* frame(
  { parts, toLines }: Pieces,
  contentType: string | undefined,
  options: FramingOptions,
  framer: Framer,
): Generator<Input> {
  let isFirst = true;
  for (const [index, part] of parts.entries()) {
    const piece = toLines(part);
    let input = framer.push(piece);
    const ends = index === parts.length - 1 && framer.held > 0;
    // It may have to wait for room, and meanwhile framers reuse their memory.
    if (ends || input.bytes.buffer !== piece.buffer) {
      const copy = new InputBuilder(new ByteWriter(0));
      copy.addInput(input);
      if (ends) copy.addInput(framer.end());
      input = copy.take();
    }
    if (input.oversized) throw new Refusal(413, input.oversized[0].reason);
    if (input.bytes.length === 0) continue;
    if (isFirst && options.format === 'auto') checkFirstRecord(input.bytes, contentType);
    isFirst = false;
    yield input;
  }
}

function checkFirstRecord(lines: Buffer, contentType: string | undefined): void {
  const head = lines.toString('latin1', 0, KiB);
  const meantAsJson = /^application\/json *(;|$)/i.test(contentType ?? '') || /^\s*\[\s*\{\s*"/.test(head);
  const start = head.search(/\S/);
  if (meantAsJson && start >= 0 && !isJsonObject(lines.subarray(start, lines.indexOf('\n', start)))) {
    throw new Refusal(400, 'the body is not a valid JSON object, an array of objects, or NDJSON');
  }
}
