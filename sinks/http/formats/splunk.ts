// Splunk's HTTP Event Collector. Each record is one event, unchanged.
import { CLOSE_BRACE, DOT, QUOTE } from '../../../src/json/ascii.js';
import { Literal } from '../../../src/json/byte-writer.js';
import { skipBlanks } from '../../../src/json/tokens.js';
import type { Batch, Outcome, RecordOutcome } from '../../../src/sink.js';
import { EntryReader, type Kind } from '../../common/entries.js';
import type { Reply } from '../answers.js';
import { Attempt, DELIVERED, rejected, UNDECIDED } from './attempt.js';
import type { Codec, FormatFactory, Post } from './format.js';
import { fieldLead, finish, members, writeAsString } from './json.js';
import { fillLabels, placeholdersOf, splunkIndex, variesByRecord } from './naming.js';

/** Invalid data format, event required, event blank, and bad indexed fields. Other codes blame the set-up. */
const EVENT_FAULTS = [6, 12, 13, 15];
/** The events were taken, and a queue is nearly full. */
const WARNINGS = [24, 25];
const INCORRECT_INDEX = 7;
const SERVER_BUSY = 9;

const TIME = new Literal('{"time":');
const HOST = fieldLead('host');
const END = new Literal('}\n');

export const splunk: FormatFactory = (options, context) => {
  const prepare = ({ key, system, level, lookup }: Kind) => {
    const { host, source = system, sourcetype, ...labels } = fillLabels(options.labels, lookup);
    const index = options.index && splunkIndex(options.index, lookup);
    const fields = { logKey: key, severity: level, ...labels };
    return {
      host,
      index,
      envelope: new Literal(`,${members({ host, source, sourcetype, index, fields })},"event":`),
    };
  };
  const entries = new EntryReader(context, prepare, ['hostname'], placeholdersOf(options, context));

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
        const { host, envelope } = entries.preparedFor(batch, at);
        const hostname = entries.facts.span(0);
        if (host === undefined && hostname && bytes[hostname.start] === QUOTE) {
          out.literal(HOST);
          out.copy(bytes, hostname.start, hostname.end);
        }
        out.literal(envelope);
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

  /** Splunk's answer does not name an index that it lacks, so each gets a request, and holds up no other. */
  async function deliverByIndex(batch: Batch, post: Post): Promise<Outcome> {
    const attempt = new Attempt(batch, post);
    const groups = new Map<string | undefined, number[]>();
    for (let at = 0; at < batch.count; at++) {
      const { index } = entries.preparedFor(batch, at);
      if (!groups.get(index)?.push(at)) groups.set(index, [at]);
    }
    for (const [index, group] of groups) {
      const ofIndex: Codec = { ...codec, read: (reply, part) => read(reply, part, index) };
      for (let rest = group; rest.length > 0; ) rest = await attempt.send(rest, () => ofIndex);
    }
    return attempt.outcome;
  }

  return {
    path: '/services/collector/event',
    // With an envelope for each record, this stays under the 1 MB of the strictest deployments.
    limits: { records: 1000, bytes: 750_000 },
    deliver: variesByRecord(options.index)
      ? deliverByIndex
      : (batch, post) => new Attempt(batch, post).finish(codec),
  };
};

/**
 * Splunk takes events in order and stops at the one that it names, counting from zero.
 * `ownIndex` is the one that all these records have named for themselves.
 */
function read(reply: Reply, batch: Batch, ownIndex?: string): Outcome | undefined {
  const { code, 'invalid-event-number': named = Number.NaN } =
    reply.json<{ code: number; 'invalid-event-number': number }>() ?? {};
  const isInBatch = Number.isInteger(named) && named >= 0 && named < batch.count;
  const takenUpTo = (count: number, others: RecordOutcome): RecordOutcome[] =>
    new Array<RecordOutcome>(batch.count).fill(others).fill(DELIVERED, 0, count);
  // Reports differ on whether a busy server counts from one. One repeat beats a gap.
  if (code === SERVER_BUSY && isInBatch && named > 1)
    return { kind: 'each', outcomes: takenUpTo(named - 1, reply.retry()) };
  if (!code || WARNINGS.includes(code) || (!reply.ok && reply.status !== 400)) return undefined;
  if (code === INCORRECT_INDEX && ownIndex)
    return {
      kind: 'each',
      outcomes: takenUpTo(0, { kind: 'postponed', reason: `index ${ownIndex}: ${reply.reason}` }),
    };
  if (!EVENT_FAULTS.includes(code)) return reply.retry();
  const { reason } = reply;
  if (!isInBatch) return { kind: 'refused', reason };
  return { kind: 'each', outcomes: takenUpTo(named, UNDECIDED).with(named, rejected(reason)) };
}
