// Reads an OTLP collector's answers. A partial success says how many records were rejected but not which,
// so parts of the batch are sent again until each is known. The collector gets some of the others twice.
import type { Batch, Outcome, RecordOutcome } from '../../../src/sink.js';
import type { Reply } from '../answers.js';
import { type Attempt, DELIVERED, rejected, UNDECIDED } from './attempt.js';
import type { Codec } from './format.js';

/** gRPC's INTERNAL, which a collector gives for an error that it holds to be permanent. */
const PERMANENT_ERROR = 13;
/** Not read as JSON, since a long message may be cut short. */
const REJECTED_COUNT = /"rejected_?log_?records"\s*:\s*"?(\d+)/i;
const ERROR_MESSAGE = /"error_?message"\s*:\s*"((?:[^"\\]|\\.){0,2000})/i;
/** The collector is at fault, and would take the records later. */
const OVERLOAD = /\b(rate[ _-]?limit|quota|throttl|overload|queue is full|try again)/i;

/** A number for the record at an index. */
type Score = (index: number) => number;

/** Records that were sent, of which the collector rejected `count`. */
interface Suspects {
  indexes: number[];
  count: number;
  message: string;
}

export async function exportLogs(attempt: Attempt, encode: Codec['encode'], timeOf: Score): Promise<Outcome> {
  async function send(indexes: number[]): Promise<Suspects> {
    const found = { count: 0, message: '' };
    const codec: Codec = { encode, read: (reply, part) => read(reply, part, found) };
    const undecided = await attempt.send(indexes, () => codec);
    return { indexes: undecided, ...found };
  }

  /** Sends groups until all the rejections are accounted for. Gives the records that it did not have to send. */
  async function search({ indexes, count }: Suspects, groupSize?: number): Promise<number[]> {
    let at = 0;
    while (count > 0 && at < indexes.length && !attempt.failed) {
      // Groups of this size hold about one rejected record each.
      const size = (at === 0 && groupSize) || Math.ceil((indexes.length - at) / (count + 1));
      const group = await send(indexes.slice(at, at + size));
      for (const index of await search(group)) attempt.decide(index, DELIVERED);
      count -= group.count;
      at += size;
    }
    return attempt.failed ? [] : indexes.slice(at);
  }

  for (let rest = attempt.undecided(); rest.length > 0 && !attempt.failed; ) {
    const suspects = await send(rest);
    const likelihood = likelihoodFrom(suspects.message, attempt.batch, timeOf);
    if (likelihood) {
      const scores = new Map(suspects.indexes.map((index) => [index, likelihood(index)]));
      suspects.indexes.sort((a, b) => Number(scores.get(b)) - Number(scores.get(a)));
    }
    rest = await search(suspects, likelihood && suspects.count);
    // A collector that now rejects everything has shown nothing about the records that were not sent again.
    const control = rest.pop();
    if (control === undefined || (await send([control])).count > 0 || attempt.failed) continue;
    for (const index of rest.splice(0)) attempt.decide(index, DELIVERED);
  }
  return attempt.outcome;
}

/** Scores each record by how well it fits the collector's complaint, so that the likeliest are tried first. */
function likelihoodFrom(message: string, batch: Batch, timeOf: Score): Score | undefined {
  if (/\b(old|older|past|retention|behind)\b/i.test(message)) return (index) => -timeOf(index);
  if (/\b(too new|future|ahead)\b/i.test(message)) return timeOf;
  if (/\b(size|large|long|length|big)\b/i.test(message))
    return (index) => batch.offset(index + 1) - batch.offset(index);
  return undefined;
}

function read(reply: Reply, batch: Batch, found: Omit<Suspects, 'indexes'>): Outcome | undefined {
  // Any other 500 is a gateway's, or a collector's passing trouble.
  if (reply.status === 500 && reply.json<{ code: number }>()?.code === PERMANENT_ERROR)
    return { kind: 'refused', reason: reply.reason };
  const count = Math.min(Number(REJECTED_COUNT.exec(reply.body)?.[1] ?? 0), batch.count);
  if (!reply.ok || count === 0) return undefined;
  const message = ERROR_MESSAGE.exec(reply.body)?.[1] ?? '';
  found.count += count;
  found.message = message;
  if (count < batch.count)
    return { kind: 'each', outcomes: new Array<RecordOutcome>(batch.count).fill(UNDECIDED) };
  if (OVERLOAD.test(message)) return reply.retry();
  return rejected(`the collector rejected it: ${reply.quote(message) || 'no reason given'}`);
}
