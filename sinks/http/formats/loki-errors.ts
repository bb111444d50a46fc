// Reads the text of Loki's errors. Loki stores the valid entries of a push that it answers with 400.
//
// Its distributor lists every entry that is too old, too new or too long, grouped as "N errors like: ...".
// Its ingester then counts those that are too far behind their stream, and lists only ten. An ingester's
// error replaces the distributor's.
import type { Batch, Outcome, RecordOutcome } from '../../../src/sink.js';
import { KiB, MiB } from '../../../src/support/units.js';
import type { Reply } from '../answers.js';
import { DELIVERED, rejected, UNDECIDED } from './attempt.js';
import { isLongerThan } from './json.js';

const INGESTION_BLOCKED = 260;
const DEFAULT_BURST_BYTES = 6 * MiB;
const UNITS: Record<string, number> = { '': 1, K: KiB, M: MiB, G: KiB * MiB };

const RATE_LIMIT = /rate limit exceeded.{0,300}?\(limit: (\d+) ?([KMG]?)(?:B|bytes)\/sec/i;
/** No entry is to blame for these: the tenant's limits or the sink's labels are. */
const SET_UP_FAULT =
  /ingestion blocked|missing required labels|label names; limit|has label (name|value) too long|duplicate label name|error parsing labels|label pair is required|structured metadata/i;
const LABEL_VALUE = /="(?:[^"\\]|\\.)*"/g;
const IGNORED = /total ignored: (\d+) out of (\d+)/;
const OLDEST_ACCEPTABLE = /oldest acceptable timestamp is: ([\dTZ:+-]+\w)/;
const TOO_NEW = /timestamp too new: ([\dTZ:+.-]+\w)/;
const TOO_LONG = /max entry size '(\d+)' bytes exceeded/i;

/** What is known of one push. */
export interface Push {
  batch: Batch;
  /** The time of the entry that was sent in this place. */
  secondsAt(at: number): number;
  /** Whether all are of one stream, oldest first. */
  isOneStream: boolean;
  /** Told the times that the stream takes, when Loki names them. */
  narrow(bounds: { oldest?: number; newest?: number }, outcome: RecordOutcome): void;
}

export function readLokiError(reply: Reply, push: Push): Outcome | undefined {
  if (reply.status === INGESTION_BLOCKED) return reply.retry();
  if (reply.status === 429) return readRateLimit(reply, push.batch);
  if (reply.status !== 400) return undefined;
  // A label's value is a record's text, and must not pass for Loki's words.
  const body = reply.body.replace(LABEL_VALUE, '');
  if (SET_UP_FAULT.test(body)) return reply.retry();
  if (![IGNORED, OLDEST_ACCEPTABLE, TOO_NEW, TOO_LONG].some((pattern) => pattern.test(body)))
    return undefined;
  const outcomes = new Array<RecordOutcome>(push.batch.count).fill(UNDECIDED);
  // One stream's error can hide another's, so each is asked about alone.
  if (!push.isOneStream) return { kind: 'each', outcomes };
  const isWhole = (IGNORED.test(body) ? markIgnored : markInvalid)(body, push, outcomes);
  if (outcomes.every((outcome) => outcome === UNDECIDED)) return undefined;
  return {
    kind: 'each',
    outcomes: outcomes.map((each) => (isWhole && each === UNDECIDED ? DELIVERED : each)),
  };
}

/** A push that is larger than the burst is refused for ever. Loki names only the rate, and the burst is above it. */
function readRateLimit(reply: Reply, batch: Batch): Outcome | undefined {
  const [, amount, unit = ''] = RATE_LIMIT.exec(reply.body) ?? [];
  const rate = Number(amount) * UNITS[unit.toUpperCase()];
  const most = batch.count > 1 ? rate : Math.max(2 * rate, DEFAULT_BURST_BYTES);
  return rate > 0 && batch.offset(batch.count) > most
    ? { kind: 'too-large', reason: reply.reason }
    : undefined;
}

const secondsIn = (pattern: RegExp, text: string): number =>
  Math.floor(Date.parse(pattern.exec(text)?.[1] ?? '') / 1000);

/**
 * Tells the push the oldest time that `message` names, which is cut to the second. Gives how many entries
 * are refused: the `count` oldest, and any others before that time.
 */
function cutOldest(message: string, count: number, outcome: RecordOutcome, push: Push): number {
  const oldest = secondsIn(OLDEST_ACCEPTABLE, message);
  while (push.secondsAt(count) < oldest) count++;
  if (oldest > 0) push.narrow({ oldest }, outcome);
  return count;
}

/** Gives whether the ingester saw every entry. It did not if the distributor dropped some, or sharded the stream. */
function markIgnored(body: string, push: Push, outcomes: RecordOutcome[]): boolean {
  const [, ignored, seen] = (IGNORED.exec(body) ?? []).map(Number);
  const cutoff = OLDEST_ACCEPTABLE.exec(body)?.[0];
  const reason = `Loki has newer entries in its stream: entry too far behind${cutoff ? `, ${cutoff}` : ''}`;
  const outcome = rejected(reason);
  outcomes.fill(outcome, 0, cutOldest(body, ignored, outcome, push));
  return seen === outcomes.length;
}

/** Gives whether the entries that it marked are exactly as many as Loki listed. */
function markInvalid(body: string, push: Push, outcomes: RecordOutcome[]): boolean {
  const { batch } = push;
  const old = { count: 0, message: '' };
  const early = { count: 0, message: '', seconds: Infinity };
  const long = { count: 0, message: '' };
  for (const message of body.split(/; (?=\d+ errors like: )/)) {
    const kind = OLDEST_ACCEPTABLE.test(message) ? old : TOO_NEW.test(message) ? early : long;
    if (kind === long && !TOO_LONG.test(message)) continue;
    kind.count += Number(/^(\d+) errors like: /.exec(message)?.[1] ?? 1);
    kind.message = message;
    if (kind === early) early.seconds = Math.min(early.seconds, secondsIn(TOO_NEW, message));
  }

  if (long.count > 0) {
    const [words, limit] = TOO_LONG.exec(long.message) ?? [];
    const outcome = rejected(`Loki refused it: ${words}`);
    for (let at = 0; at < batch.count; at++) {
      const line = batch.record(at);
      if (isLongerThan(Number(limit), line, 0, line.length)) outcomes[at] = outcome;
    }
  }
  if (early.count > 0) {
    const outcome = rejected('Loki refused it: timestamp too new');
    let from = Math.max(0, batch.count - early.count);
    while (push.secondsAt(from - 1) > early.seconds) from--;
    outcomes.fill(outcome, from);
    push.narrow({ newest: early.seconds }, outcome);
  }
  if (old.count > 0) {
    const outcome = rejected(
      `Loki refused it: timestamp too old, ${OLDEST_ACCEPTABLE.exec(old.message)?.[0]}`,
    );
    outcomes.fill(outcome, 0, cutOldest(old.message, old.count, outcome, push));
  }
  return outcomes.filter((outcome) => outcome !== UNDECIDED).length === old.count + early.count + long.count;
}
