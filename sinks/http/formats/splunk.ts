// Splunk's HTTP Event Collector. Each record is one event, unchanged.
import { CLOSE_BRACE, DOT, QUOTE } from '../../../src/record/ascii.js';
import { Literal } from '../../../src/record/byte-writer.js';
import { skipBlanks } from '../../../src/record/tokens.js';
import type { Batch, Outcome, RecordOutcome } from '../../../src/sink.js';
import { EntryReader } from '../../common/entries.js';
import type { Reply } from '../answers.js';
import type { FormatFactory } from './format.js';
import { fieldLead, finish, members, writeAsString } from './json.js';

/** Invalid data format, event required, event blank, and bad indexed fields. Other codes blame the set-up. */
const EVENT_FAULTS = [6, 12, 13, 15];
/** The events were taken, and a queue is nearly full. */
const WARNINGS = [24, 25];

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

  return {
    contentType: 'application/json',
    path: '/services/collector/event',
    // With an envelope for each record, this stays under the 1 MB of the strictest deployments.
    limits: { records: 1000, bytes: 750_000 },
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
};

function read(reply: Reply, batch: Batch): Outcome | undefined {
  const { code, 'invalid-event-number': culprit } =
    reply.json<{ code: number; 'invalid-event-number': number }>() ?? {};
  if (!code || WARNINGS.includes(code) || (!reply.ok && reply.status !== 400)) return undefined;
  if (!EVENT_FAULTS.includes(code)) return reply.retry();
  const { reason } = reply;
  if (!Number.isInteger(culprit) || Number(culprit) < 0 || Number(culprit) >= batch.count)
    return { kind: 'refused', reason };
  // Splunk has probably indexed the events before the culprit, but does not promise so. A repeat beats a gap.
  const outcomes = new Array<RecordOutcome>(batch.count).fill({ kind: 'retry', reason });
  return { kind: 'each', outcomes: outcomes.with(Number(culprit), { kind: 'rejected', reason }) };
}
