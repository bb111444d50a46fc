// Splunk's HTTP Event Collector. Each record is one event, unchanged.
import { CLOSE_BRACE, DOT, QUOTE } from '../../../src/json/ascii.js';
import { Literal } from '../../../src/json/byte-writer.js';
import { skipBlanks } from '../../../src/json/tokens.js';
import type { Batch, Outcome, RecordOutcome } from '../../../src/sink.js';
import { EntryReader } from '../../common/entries.js';
import type { Reply } from '../answers.js';
import { Attempt, DELIVERED, rejected, UNDECIDED } from './attempt.js';
import type { Codec, FormatFactory } from './format.js';
import { fieldLead, finish, members, writeAsString } from './json.js';

/** Invalid data format, event required, event blank, and bad indexed fields. Other codes blame the set-up. */
const EVENT_FAULTS = [6, 12, 13, 15];
/** The events were taken, and a queue is nearly full. */
const WARNINGS = [24, 25];
const SERVER_BUSY = 9;

const TIME = new Literal('{"time":');
const HOST = fieldLead('host');
const END = new Literal('}\n');

export const splunk: FormatFactory = (
  { index, labels: { host, source, sourcetype, ...fields } },
  context,
) => {
  const entries = new EntryReader(
    context,
    ({ key, system, level }) => {
      const envelope = {
        host,
        source: source ?? system,
        sourcetype,
        index,
        fields: { logKey: key, severity: level, ...fields },
      };
      return new Literal(`,${members(envelope)},"event":`);
    },
    ['hostname'],
  );

  const codec: Codec = {
    encode(batch, out) {
      const { bytes } = batch;
      for (let at = 0; at < batch.count; at++) {
        const { seconds, nanos } = entries.read(batch, at);
        out.literal(TIME);
        out.integer(seconds);
        out.byte(DOT);
        if (nanos % 1e6 === 0) out.digits(nanos / 1e6, 3);
        else out.digits(nanos, 9);
        const hostname = entries.facts.span(0);
        if (host === undefined && hostname && bytes[hostname.start] === QUOTE) {
          out.literal(HOST);
          out.copy(bytes, hostname.start, hostname.end);
        }
        out.literal(entries.preparedFor(batch, at));
        const [start, end] = [batch.offset(at), batch.offset(at + 1) - 1];
        // An empty object counts as a blank event, which is refused.
        if (bytes[skipBlanks(bytes, skipBlanks(bytes, start) + 1)] === CLOSE_BRACE)
          writeAsString(out, bytes, start, end);
        else out.copy(bytes, start, end);
        out.literal(END);
      }
      return finish(out);
    },
    read,
  };

  return {
    path: '/services/collector/event',
    // With an envelope for each record, this stays under the 1 MB of the strictest deployments.
    limits: { records: 1000, bytes: 750_000 },
    deliver: (batch, post) => new Attempt(batch, post).finish(codec),
  };
};

/** Splunk takes events in order and stops at the one that it names, counting from zero. */
function read(reply: Reply, batch: Batch): Outcome | undefined {
  const { code, 'invalid-event-number': named = Number.NaN } =
    reply.json<{ code: number; 'invalid-event-number': number }>() ?? {};
  const isInBatch = Number.isInteger(named) && named >= 0 && named < batch.count;
  const takenUpTo = (count: number, others: RecordOutcome): RecordOutcome[] =>
    new Array<RecordOutcome>(batch.count).fill(others).fill(DELIVERED, 0, count);
  // Reports differ on whether a busy server counts from one. One repeat beats a gap.
  if (code === SERVER_BUSY && isInBatch && named > 1)
    return { kind: 'each', outcomes: takenUpTo(named - 1, reply.retry()) };
  if (!code || WARNINGS.includes(code) || (!reply.ok && reply.status !== 400)) return undefined;
  if (!EVENT_FAULTS.includes(code)) return reply.retry();
  const { reason } = reply;
  if (!isInBatch) return { kind: 'refused', reason };
  return { kind: 'each', outcomes: takenUpTo(named, UNDECIDED).with(named, rejected(reason)) };
}
