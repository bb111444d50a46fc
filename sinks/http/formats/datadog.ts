// Datadog's log intake. A record's fields become attributes, beside the reserved ones that Datadog reads.
import { CLOSE_BRACE, COMMA, OPEN_BRACKET, QUOTE } from '../../../src/json/ascii.js';
import { type ByteWriter, Literal } from '../../../src/json/byte-writer.js';
import { type Span, textOf } from '../../../src/json/tokens.js';
import { Levels } from '../../../src/record/levels.js';
import type { Batch, Outcome, RecordOutcome } from '../../../src/sink.js';
import { EntryReader, type Kind } from '../../common/entries.js';
import { Fields, typeAt } from '../../common/fields.js';
import { Attempt, DELIVERED, rejected } from './attempt.js';
import type { FormatFactory, Post } from './format.js';
import { fieldLead, finish, isLongerThan, Leads, laterFields } from './json.js';
import { fillLabels, placeholdersOf } from './naming.js';

const MAX_ENTRY_BYTES = 1_000_000;
/** A minute short of 18 hours, since a log ages on its way. */
const MAX_AGE_MS = 18 * 3_600_000 - 60_000;
const MAX_LEAD_MS = 2 * 3_600_000;
/** Datadog would read a record's own `status: 404` as its level, and looks at `@timestamp` before `timestamp`. */
const RESERVED = new Set(['@timestamp', 'timestamp', 'status', 'message', 'service']);
/** Datadog goes by a status's first letter, so a level such as `audit` would be an alert. */
const STATUS_BY_TENS = ['debug', 'debug', 'debug', 'info', 'warn', 'error', 'critical'];

const INFO_RANK = 30;
const STANDARD_LEVELS = new Levels();
const [LETTER_Z] = Buffer.from('Z');

const TIMESTAMP = new Literal('{"timestamp":');
const MESSAGE = fieldLead('message');

const TOO_LONG = rejected('Datadog cuts a log of more than 1 MB short');
const OUT_OF_TIME = rejected('Datadog discards a log dated more than 18 hours ago or 2 hours ahead');

const OWN_FIRST = ['ddsource', 'ddtags', 'logKey'];

/** A comma in a value would start another tag. */
const NOT_IN_TAG = /[^\p{L}\p{M}\p{N}_:./-]/gu;

export const datadog: FormatFactory = (options, context) => {
  const prepare = ({ key, system, rank = INFO_RANK, lookup }: Kind) => {
    const { source = 'topiclog', ...tags } = fillLabels(options.labels, lookup, NOT_IN_TAG);
    const ddtags = Object.entries(tags)
      .map((pair) => pair.join(':'))
      .join(',');
    return {
      status: laterFields({ status: STATUS_BY_TENS[Math.floor(rank / 10)] ?? 'critical' }),
      service: laterFields({ service: system }),
      // Each is written unless the record has a field of that name, in the order of `OWN_FIRST`.
      defaults: [{ ddsource: source }, { ddtags: ddtags || undefined }, { logKey: key }].map(laterFields),
    };
  };
  const entries = new EntryReader(context, prepare, OWN_FIRST, placeholdersOf(options, context));
  const fields = new Fields((name) => ({ leads: new Leads(name), reserved: RESERVED.has(name) }));
  const { facts } = entries;

  function deliver(batch: Batch, post: Post): Promise<Outcome> {
    let outcomes: RecordOutcome[];
    const postKept: Post = async (part, codec) => {
      outcomes = new Array<RecordOutcome>(part.count).fill(DELIVERED);
      const outcome = await post(part, codec);
      return outcome.kind === 'delivered' ? { kind: 'each', outcomes } : outcome;
    };
    return new Attempt(batch, postKept).rejectTooWide().finish({
      encode: (part, out) => encode(part, out, outcomes),
      // The status says all. With a `read`, a web page is not taken for Datadog's answer.
      read: () => undefined,
    });
  }

  /** Datadog answers 202 even for a log that it will not keep whole. Such a log is left out, and marked in `outcomes`. */
  function encode(batch: Batch, out: ByteWriter, outcomes: RecordOutcome[]): Buffer {
    const now = Date.now();
    for (let index = 0; index < batch.count; index++) {
      const start = out.length;
      const { seconds, nanos } = entries.read(batch, index);
      const time = seconds * 1000 + Math.floor(nanos / 1e6);
      if (time < now - MAX_AGE_MS || time > now + MAX_LEAD_MS) outcomes[index] = OUT_OF_TIME;
      else if (batch.offset(index + 1) - batch.offset(index) > MAX_ENTRY_BYTES) outcomes[index] = TOO_LONG;
      if (outcomes[index] !== DELIVERED) continue;
      out.byte(start === 0 ? OPEN_BRACKET : COMMA);
      out.literal(TIMESTAMP);
      out.integer(time);
      writeAttributes(batch, index, out);
      if (!isLongerThan(MAX_ENTRY_BYTES, out.bytes, start + 1, out.length)) continue;
      outcomes[index] = TOO_LONG;
      out.length = start;
    }
    if (out.length > 0) out.text(']');
    return finish(out);
  }

  function writeAttributes(batch: Batch, index: number, out: ByteWriter): void {
    const { bytes } = batch;
    const { status, service, defaults } = entries.preparedFor(batch, index);
    for (let at = 0; at < defaults.length; at++) if (!facts.span(at)) out.literal(defaults[at]);

    const message = facts.messageSpan()?.start;
    let [ownService, ownStatus] = [false, false];
    const { list, count } = fields.read(bytes, batch.offset(index));
    for (let at = 0; at < count; at++) {
      const { name, label, start, end } = list[at];
      let lead = start === message ? MESSAGE : label.leads.own;
      if (label.reserved && start !== message) {
        const isTime = start === facts.timeSpan()?.start;
        if (isTime && name === 'timestamp') continue;
        if (name === 'service' && bytes[start] === QUOTE) ownService = true;
        else if (name === 'status' && isOnlyLevel(bytes, list[at])) ownStatus = true;
        // A time in UTC means the same to Datadog. One in seconds it would discard as too old.
        else if (!isTime || bytes[end - 2] !== LETTER_Z) lead = label.leads.renamed(typeAt(bytes, start));
      }
      out.literal(lead);
      out.copy(bytes, start, end);
    }
    if (!ownService) out.literal(service);
    if (!ownStatus) out.literal(status);
    out.byte(CLOSE_BRACE);
  }

  /** A record that was written for Datadog has its level in `status`, and nowhere else. */
  function isOnlyLevel(bytes: Buffer, status: Span): boolean {
    if (bytes[status.start] !== QUOTE || facts.levelSpan()) return false;
    return STANDARD_LEVELS.known(textOf(bytes, status)) !== undefined;
  }

  // With the reserved attributes added, this stays under the 5 MB that a request may hold.
  return { path: '/api/v2/logs', limits: { records: 1000, bytes: 4_000_000 }, deliver };
};
