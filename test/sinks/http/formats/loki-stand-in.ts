// A stand-in for Loki 3 with one ingester, following its distributor's and its ingester's source.
import type { Reply } from '../../../support/collector.js';
import { need, startStandIn } from './stand-ins.js';

const SECOND = 1_000_000_000n;
const HOUR = 3600n * SECOND;
const LISTED_ERRORS = 10;

const DEFAULTS = {
  maxLineBytes: 256 * 1024,
  maxStreams: 5000,
  rateBytes: 4 << 20,
  burstBytes: 6 << 20,
  enforcedLabels: [] as string[],
  blocked: false,
};

type Labels = Record<string, string>;
type Entry = { time: bigint; line: string };
type Failure = { status: number; body: string };

const rfc3339 = (time: bigint) => `${new Date(Number(time / SECOND) * 1000).toISOString().slice(0, 19)}Z`;
const nameOf = (labels: Labels) =>
  `{${Object.keys(labels)
    .sort()
    .map((name) => `${name}=${JSON.stringify(labels[name])}`)
    .join(', ')}}`;

function grouped(errors: string[]) {
  if (errors.length === 1) return errors[0];
  const counts = new Map<string, number>();
  for (const error of errors) counts.set(error, (counts.get(error) ?? 0) + 1);
  // Go walks a map in no fixed order.
  return [...counts]
    .reverse()
    .map(([error, count]) => `${count} errors like: ${error}`)
    .join('; ');
}

/** Assign to the result's `limits` to change them. */
export async function startLoki(overrides: Partial<typeof DEFAULTS> = {}) {
  const limits = { ...DEFAULTS, ...overrides };
  const stored: { labels: Labels; nanos: string; line: string }[] = [];
  const streams = new Map<string, { highest: bigint; seen: Set<string> }>();

  function labelError(labels: Labels) {
    const name = nameOf(labels);
    const count = Object.keys(labels).filter((each) => each !== 'service_name').length;
    if (count > 15) return `entry for stream '${name}' has ${count} label names; limit 15`;
    const long = Object.values(labels).find((value) => Buffer.byteLength(value) > 2048);
    if (long) return `stream '${name}' has label value too long: '${long}'`;
    const missing = limits.enforcedLabels.filter((each) => !labels[each]).join(',');
    return (
      missing && `missing required labels '${missing}' for user 'fake' for stream '${name}' (policy: '')`
    );
  }

  function entryError(name: string, { time, line }: Entry, now: bigint) {
    const oldest = now - 168n * HOUR;
    if (time < oldest)
      return `entry for stream '${name}' has timestamp too old: ${rfc3339(time)}, oldest acceptable timestamp is: ${rfc3339(oldest)}`;
    if (time > now + 600n * SECOND)
      return `entry for stream '${name}' has timestamp too new: ${rfc3339(time)}`;
    const length = Buffer.byteLength(line);
    if (length <= limits.maxLineBytes) return undefined;
    return `max entry size '${limits.maxLineBytes}' bytes exceeded for stream '${name}' while adding an entry with length '${length}' bytes`;
  }

  function ingest(labels: Labels, entries: Entry[]): Failure | undefined {
    const name = nameOf(labels);
    if (!streams.has(name) && streams.size >= limits.maxStreams)
      return {
        status: 429,
        body: `maximum active stream limit exceeded when trying to create stream ${name}`,
      };
    const stream = streams.get(name) ?? { highest: 0n, seen: new Set() };
    streams.set(name, stream);
    const ignored: string[] = [];
    for (const { time, line } of entries) {
      const cutoff = stream.highest - HOUR;
      // This comes before the search for an equal entry, so even a stored one is refused.
      if (time < cutoff) {
        ignored.push(
          `entry with timestamp ${rfc3339(time).replace('T', ' ').replace('Z', ' +0000 UTC')} ignored, reason: 'entry too far behind, entry timestamp is: ${rfc3339(time)}, oldest acceptable timestamp is: ${rfc3339(cutoff)}',\n`,
        );
        continue;
      }
      if (time > stream.highest) stream.highest = time;
      if (!stream.seen.has(time + line)) stored.push({ labels, nanos: String(time), line });
      stream.seen.add(time + line);
    }
    if (ignored.length === 0) return undefined;
    const total = `user 'fake', total ignored: ${ignored.length} out of ${entries.length} for stream: ${name}`;
    return { status: 400, body: ignored.slice(0, LISTED_ERRORS).join('') + total };
  }

  const collector = await startStandIn('/loki/api/v1/push', ({ text }): Reply => {
    if (limits.blocked) return { status: 260, body: "ingestion blocked for user 'fake'" };
    const now = BigInt(Date.now()) * 1_000_000n;
    const errors: string[] = [];
    const valid: [Labels, Entry[]][] = [];
    let bytes = 0;
    for (const { stream, values } of JSON.parse(text).streams) {
      const pairs = Object.entries<string>(stream).filter(([, value]) => value !== '');
      need(
        pairs.every(([name, value]) => /^[a-z_]\w*$/i.test(name) && typeof value === 'string'),
        'error parsing labels',
      );
      const labels = Object.fromEntries(pairs);
      const name = nameOf(labels);
      const wrongLabels = labelError(labels);
      if (wrongLabels) errors.push(wrongLabels);
      const entries: Entry[] = [];
      for (const [nanos, line] of wrongLabels ? [] : values) {
        need(typeof nanos === 'string' && /^\d+$/.test(nanos) && typeof line === 'string', 'bad entry');
        const entry = { time: BigInt(nanos), line };
        const error = entryError(name, entry, now);
        if (error) errors.push(error);
        else entries.push(entry);
        bytes += error ? 0 : Buffer.byteLength(line);
      }
      if (entries.length > 0) valid.push([labels, entries]);
    }
    if (bytes > limits.burstBytes) {
      const body = `ingestion rate limit exceeded for user fake (limit: ${limits.rateBytes} bytes/sec) while attempting to ingest lines totaling '${bytes}' bytes`;
      return { status: 429, body };
    }
    // The ingester keeps only its last stream's result, and that comes before the distributor's.
    const failure = valid.map(([labels, entries]) => ingest(labels, entries)).at(-1);
    return failure ?? (errors.length > 0 ? { status: 400, body: `${grouped(errors)}\n` } : 204);
  });
  return Object.assign(collector, { stored, limits });
}
