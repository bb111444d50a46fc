// Loki's push API. Each record is one line, unchanged, in the stream that its key and its host name.
//
// Current records of known streams go in one request. Two habits of Loki's call for more:
// - An ingester reports only on the last stream of a push, and answers 204 though it refused earlier ones.
//   So a stream that it might refuse is first pushed alone.
// - It refuses an entry an hour behind its stream's newest, even one that it has stored. So a push holds less
//   than an hour of each stream, oldest first, and is safe to repeat.
import { CLOSE_BRACKET, COMMA } from '../../../src/json/ascii.js';
import { type ByteWriter, Literal } from '../../../src/json/byte-writer.js';
import type { Batch, Outcome, RecordOutcome } from '../../../src/sink.js';
import { KiB } from '../../../src/support/units.js';
import { Attempt } from './attempt.js';
import { type Codec, type FormatFactory, USUAL_LIMITS } from './format.js';
import { finish, writeAsString, writeNanos } from './json.js';
import { readLokiError } from './loki-errors.js';
import { type Entries, type Stream, Streams } from './loki-streams.js';

/** Just under the hour that Loki allows by default. */
const MAX_SPAN_SECONDS = 3598;
/** No stream can be far ahead of an entry this young, since Loki takes at most ten minutes of the future. */
const CURRENT_SECONDS = 15 * 60;
/** Loki's defaults. An entry past them is still sent, but apart, so that its refusal concerns one stream. */
const MAX_LINE_BYTES = 256 * KiB;
const MAX_LEAD_SECONDS = 10 * 60;
/** Loki lets an idle stream go after half an hour, and may then have no room for it. */
const IDLE_MS = 15 * 60_000;
/** Another writer may have moved a stream on. Of many streams with old entries, so many are checked in a batch. */
const MAX_ROUTINE_CHECKS = 16;
/** The most that an error adds to its stream's labels. */
const ERROR_BYTES = 200;

const BEFORE_TIME = new Literal('["');
const AFTER_TIME = new Literal('",');

/** The entries of one stream that are still to be sent. */
interface Run {
  stream: Stream;
  indexes: number[];
  bytes: number;
  hasLongLine: boolean;
  oldest: number;
  newest: number;
}

class Pusher {
  readonly #attempt: Attempt;
  readonly #entries: Entries;
  readonly #runs = new Map<Stream, Run>();

  constructor(attempt: Attempt, entries: Entries) {
    this.#attempt = attempt;
    this.#entries = entries;
    const { batch } = attempt;
    for (let index = 0; index < batch.count; index++) {
      const stream = entries.streams[index];
      const seconds = entries.seconds[index];
      let run = this.#runs.get(stream);
      if (!run) {
        run = { stream, indexes: [], bytes: 0, hasLongLine: false, oldest: seconds, newest: seconds };
        this.#runs.set(stream, run);
      }
      run.indexes.push(index);
      const bytes = batch.offset(index + 1) - batch.offset(index);
      run.bytes += bytes;
      if (bytes > MAX_LINE_BYTES) run.hasLongLine = true;
      if (seconds < run.oldest) run.oldest = seconds;
      if (seconds > run.newest) run.newest = seconds;
    }
  }

  async deliver(): Promise<Outcome> {
    // The largest goes last, since it is the one that a stream's rate limit would refuse.
    let runs = [...this.#runs.values()].sort((a, b) => a.bytes - b.bytes);
    for (const run of runs) if (run.newest - run.oldest > MAX_SPAN_SECONDS) this.#sort(run.indexes);
    for (const run of doubtful(runs)) await this.#check(run);
    for (;;) {
      runs = runs.filter(({ indexes }) => indexes.length > 0);
      if (runs.length === 0 || this.#attempt.failed) return this.#attempt.outcome;
      await this.#push(runs.map((run) => this.#takeSpan(run)));
    }
  }

  /** Pushes a stream alone until Loki takes an entry. It will then take the newer ones too. */
  async #check(run: Run): Promise<void> {
    while (run.indexes.length > 0 && !this.#attempt.failed) {
      const span = this.#takeSpan(run);
      await this.#push([span]);
      if (!span.some((index) => this.#attempt.isDelivered(index))) continue;
      run.stream.checkedAt = Date.now();
      return;
    }
  }

  #takeSpan({ indexes, oldest, newest }: Run): number[] {
    if (newest - oldest <= MAX_SPAN_SECONDS) return indexes.splice(0);
    const { seconds } = this.#entries;
    const last = seconds[indexes[0]] + MAX_SPAN_SECONDS;
    const end = indexes.findIndex((index) => seconds[index] > last);
    return indexes.splice(0, end === -1 ? indexes.length : end);
  }

  /** Each span is of another stream. */
  async #push(spans: number[][]): Promise<void> {
    const { streams, seconds } = this.#entries;
    // In time order, the entries that Loki counts as too old or too far behind are the first.
    if (spans.length === 1) this.#sort(spans[0]);
    const undecided = await this.#attempt.send(([] as number[]).concat(...spans), (indexes) =>
      this.#codecFor(indexes, spans.length === 1),
    );
    const now = Date.now();
    for (const span of spans) {
      const stream = streams[span[0]];
      let newest = -1;
      for (const index of span)
        if (seconds[index] > newest && this.#attempt.isDelivered(index)) newest = seconds[index];
      if (newest === -1) continue;
      stream.usedAt = now;
      stream.newestSeconds = Math.max(stream.newestSeconds, newest);
    }
    if (undecided.length === 0) return;
    const left = new Set(undecided);
    for (const span of spans) {
      const again = span.filter((index) => left.has(index));
      if (again.length > 0) await this.#push([again]);
    }
  }

  #sort(indexes: number[]): void {
    const { seconds, nanos } = this.#entries;
    indexes.sort((a, b) => seconds[a] - seconds[b] || nanos[a] - nanos[b]);
  }

  #codecFor(indexes: number[], isOneStream: boolean): Codec {
    const { streams, seconds } = this.#entries;
    const stream = streams[indexes[0]];
    return {
      encode: (_, out) => this.#encode(indexes, out),
      // Of an answer about several streams, the start is enough.
      maxAnswerBytes: () => (isOneStream ? indexes.length * (stream.labels.length + ERROR_BYTES) : 0),
      read: (reply, batch) =>
        readLokiError(reply, {
          batch,
          isOneStream,
          secondsAt: (at) => seconds[indexes[at]],
          narrow: (bounds, outcome) => this.#rejectOutside(stream, bounds, outcome),
        }),
    };
  }

  /** Spares an old file a request for each of its hours. */
  #rejectOutside(stream: Stream, { oldest = 0, newest = Infinity }, outcome: RecordOutcome): void {
    const { seconds } = this.#entries;
    const run = this.#runs.get(stream) as Run;
    const kept: number[] = [];
    for (const index of run.indexes) {
      if (seconds[index] < oldest || seconds[index] > newest) this.#attempt.decide(index, outcome);
      else kept.push(index);
    }
    run.indexes = kept;
  }

  #encode(indexes: number[], out: ByteWriter): Buffer {
    const { batch } = this.#attempt;
    const { streams, seconds, nanos } = this.#entries;
    let stream: Stream | undefined;
    for (const index of indexes) {
      if (streams[index] === stream) out.byte(COMMA);
      else out.text(`${stream ? ']},' : '{"streams":['}{"stream":${streams[index].labels},"values":[`);
      stream = streams[index];
      out.literal(BEFORE_TIME);
      writeNanos(out, seconds[index], nanos[index]);
      out.literal(AFTER_TIME);
      writeAsString(out, batch.bytes, batch.offset(index), batch.offset(index + 1) - 1);
      out.byte(CLOSE_BRACKET);
    }
    out.text(']}]}');
    return finish(out);
  }
}

/** The streams that Loki might refuse: those that are new or idle, or that have old, early or long entries. */
function doubtful(runs: Run[]): Run[] {
  const now = Date.now();
  const sure: Run[] = [];
  const unsure: Run[] = [];
  for (const run of runs) {
    const { stream, oldest } = run;
    const isBehind = oldest < stream.newestSeconds - CURRENT_SECONDS;
    const isIdle = stream.checkedAt === 0 || now - stream.usedAt > IDLE_MS;
    const isInvalid = run.hasLongLine || run.newest > now / 1000 + MAX_LEAD_SECONDS;
    (isBehind || isIdle || isInvalid ? unsure : sure).push(run);
  }
  const old = sure.filter(({ oldest }) => oldest < now / 1000 - CURRENT_SECONDS);
  old.sort((a, b) => a.stream.checkedAt - b.stream.checkedAt);
  return unsure.concat(old.slice(0, MAX_ROUTINE_CHECKS));
}

export const loki: FormatFactory = (options, context) => {
  const streams = new Streams(options, context);
  return {
    path: '/loki/api/v1/push',
    limits: USUAL_LIMITS,
    deliver: (batch: Batch, post) => new Pusher(new Attempt(batch, post), streams.entriesOf(batch)).deliver(),
  };
};
