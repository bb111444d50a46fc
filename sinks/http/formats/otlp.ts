// OTLP/HTTP: a resource for each system, the message as the body, other fields as attributes.
import { CLOSE_BRACE, COMMA, QUOTE } from '../../../src/json/ascii.js';
import { type ByteWriter, Literal } from '../../../src/json/byte-writer.js';
import { byteSet, type Span, wholeNumberOf } from '../../../src/json/tokens.js';
import type { Batch, Outcome } from '../../../src/sink.js';
import { MiB } from '../../../src/support/units.js';
import { EntryReader, type Kind } from '../../common/entries.js';
import { Fields } from '../../common/fields.js';
import { Attempt } from './attempt.js';
import type { FormatFactory, Post } from './format.js';
import { finish, members, writeNanos } from './json.js';
import { fillLabels, placeholdersOf } from './naming.js';
import { exportLogs } from './otlp-export.js';
import { ValueWriter } from './otlp-values.js';

/** Typed values can be nine times their JSON. In a longer record, objects and arrays go as text. */
const MAX_TYPED_BYTES = MiB;
/** Each level costs three of the 100 nested messages that protobuf parsers allow. What is deeper goes as text. */
const MAX_DEPTH = 20;

/** Found for `facts.span`, in this order. */
const WANTED = ['trace_id', 'traceId', 'trace.id', '@tr', 'span_id', 'spanId', 'span.id', '@sp', 'logKey'];
const TRACE_ID = { first: 0, digits: 32, lead: new Literal(',"traceId":') };
const SPAN_ID = { first: 4, digits: 16, lead: new Literal(',"spanId":') };
const NAMES_PER_ID = 4;
const LOG_KEY = 8;

const HEX_DIGITS = byteSet(/[\da-f]/i);
const TIME = new Literal('{"timeUnixNano":"');
const OBSERVED = new Literal('","observedTimeUnixNano":"');
const BODY = new Literal(',"body":');
const FIRST_ATTRIBUTE = ',"attributes":[{"key":"logKey","value":';
const OWN_KEY = new Literal(FIRST_ATTRIBUTE);
const END_OF_TEXT = new Literal('}}');
const END_OF_INTEGER = new Literal('"}}');
const END = new Literal(']}');

const attribute = (key: string, stringValue: string): object => ({ key, value: { stringValue } });

/** pino's tens are OTLP's fours: info is 30 and 9, warn is 40 and 13. Zero means unknown. */
const severityOf = (rank: number | undefined): number =>
  rank === undefined ? 0 : Math.max(1, Math.min(24, Math.floor((rank - 10) * 0.4) + 1));

export const otlp: FormatFactory = (options, context) => {
  const prepare = ({ key, system, level, rank, lookup }: Kind) => ({
    resource: JSON.stringify(
      Object.entries({ 'service.name': system, ...fillLabels(options.labels, lookup) }).map((pair) =>
        attribute(...pair),
      ),
    ),
    // It follows the milliseconds of the observed time, and makes them nanoseconds.
    severity: new Literal(`000000",${members({ severityNumber: severityOf(rank), severityText: level })}`),
    key: new Literal(FIRST_ATTRIBUTE + JSON.stringify({ stringValue: key })),
  });
  const entries = new EntryReader(context, prepare, WANTED, placeholdersOf(options, context));
  const fields = new Fields((key) => ({
    any: new Literal(`,{${members({ key })},"value":`),
    text: new Literal(`,{${members({ key })},"value":{"stringValue":`),
    integer: new Literal(`,{${members({ key })},"value":{"intValue":"`),
  }));
  const { facts } = entries;

  const protobuf = options.encoding === 'protobuf' ? import('./otlp-protobuf.js') : undefined;

  async function deliver(batch: Batch, post: Post): Promise<Outcome> {
    const attempt = new Attempt(batch, (await protobuf)?.inProtobuf(post) ?? post);
    return exportLogs(attempt.rejectTooWide(), encode, (index) => {
      const { seconds, nanos } = entries.read(batch, index);
      return seconds + nanos / 1e9;
    });
  }

  function encode(batch: Batch, out: ByteWriter): Buffer {
    const byResource = new Map<string, number[]>();
    for (let index = 0; index < batch.count; index++) {
      const { resource } = entries.preparedFor(batch, index);
      const indexes = byResource.get(resource);
      if (indexes) indexes.push(index);
      else byResource.set(resource, [index]);
    }
    const values = new ValueWriter(batch.bytes, out);
    let opening = '{"resourceLogs":[';
    for (const [resource, indexes] of byResource) {
      out.text(
        `${opening}{"resource":{"attributes":${resource}},"scopeLogs":[{"scope":{"name":"topiclog"},"logRecords":[`,
      );
      for (const index of indexes) {
        if (index !== indexes[0]) out.byte(COMMA);
        writeRecord(batch, index, out, values);
      }
      out.text(']}]}');
      opening = ',';
    }
    out.text(']}');
    return finish(out);
  }

  function writeRecord(batch: Batch, index: number, out: ByteWriter, values: ValueWriter): void {
    out.literal(TIME);
    const { seconds, nanos } = entries.read(batch, index);
    writeNanos(out, seconds, nanos);
    const { severity, key } = entries.preparedFor(batch, index);
    out.literal(OBSERVED);
    out.integer(Math.floor(batch.acceptedAt(index)));
    out.literal(severity);
    writeId(TRACE_ID, batch.bytes, out);
    writeId(SPAN_ID, batch.bytes, out);
    const message = facts.messageSpan()?.start;
    if (message !== undefined) {
      out.literal(BODY);
      values.write(message, 0);
    }

    const levels = batch.offset(index + 1) - batch.offset(index) > MAX_TYPED_BYTES ? 0 : MAX_DEPTH;
    const ownKey = facts.span(LOG_KEY)?.start;
    out.literal(ownKey === undefined ? key : OWN_KEY);
    if (ownKey !== undefined) values.write(ownKey, levels);
    out.byte(CLOSE_BRACE);

    const { bytes } = batch;
    const time = facts.timeSpan()?.start;
    const level = facts.levelSpan()?.start;
    const { list, count } = fields.read(bytes, batch.offset(index));
    for (let at = 0; at < count; at++) {
      const field = list[at];
      const { start, label } = field;
      if (start === message || start === time || start === level || start === ownKey) continue;
      // Most values are strings or small integers, and here their end is already known.
      const isText = bytes[start] === QUOTE;
      if (isText || wholeNumberOf(bytes, field) !== undefined) {
        out.literal(isText ? label.text : label.integer);
        out.copy(bytes, start, field.end);
        out.literal(isText ? END_OF_TEXT : END_OF_INTEGER);
      } else {
        out.literal(label.any);
        values.write(start, levels);
        out.byte(CLOSE_BRACE);
      }
    }
    out.literal(END);
  }

  /** An id of the wrong shape would get the whole request refused; it stays an attribute only. */
  function writeId({ first, digits, lead }: typeof TRACE_ID, bytes: Buffer, out: ByteWriter): void {
    for (let wanted = first; wanted < first + NAMES_PER_ID; wanted++) {
      const span = facts.span(wanted);
      if (!span || span.end - span.start !== digits + 2 || !isHexString(bytes, span)) continue;
      out.literal(lead);
      out.copy(bytes, span.start, span.end);
      return;
    }
  }

  // A body is some three times its records, and a gRPC hop further on takes 4 MiB.
  const limits = { records: 5000, bytes: 1_000_000 };
  return { path: '/v1/logs', contentType: protobuf && 'application/x-protobuf', limits, deliver };
};

function isHexString(bytes: Buffer, { start, end }: Span): boolean {
  let at = start + 1;
  while (HEX_DIGITS[bytes[at]] === 1) at++;
  return bytes[start] === QUOTE && at === end - 1;
}
