// Which Loki stream each record belongs to, and at what time it stands there.
import { hostname } from 'node:os';
import { QUOTE } from '../../../src/json/ascii.js';
import { ByteCache } from '../../../src/json/byte-cache.js';
import { textOf, viewOf } from '../../../src/json/tokens.js';
import { builtInValue, type Lookup, OTHER } from '../../../src/record/placeholders.js';
import type { Instant } from '../../../src/record/time.js';
import type { Batch, SinkContext } from '../../../src/sink.js';
import { formatCount } from '../../../src/support/units.js';
import { EntryReader, type Kind } from '../../common/entries.js';
import type { HttpSinkOptions } from '../options.js';
import { fillLabels, placeholdersOf } from './naming.js';

const MAX_KINDS = 1000;
/** Loki allows a tenant 5,000 active streams, and answers 429 to any push that needs one more. */
const MAX_STREAMS = 4000;
/** Loki's limit, which does not count `service_name`. */
const MAX_LABELS = 15;
/** By then Loki has flushed an idle stream and let it go. */
const FORGET_AFTER_MS = 3_600_000;
const HOST_FIELDS = ['hostname', 'host.name', 'host'];
/** The longest name in the DNS, with its quotes. */
const MAX_HOST_BYTES = 255;
const TWIN_SLOT_BITS = 16;

/** Times are in epoch milliseconds, except where they say otherwise. */
export interface Stream {
  /** As JSON. */
  readonly labels: string;
  usedAt: number;
  /** When it was last pushed in such a way that Loki would have reported a refusal. */
  checkedAt: number;
  /** The newest entry that Loki is known to have. */
  newestSeconds: number;
}

/** The streams of the records that share all other labels, by host. */
interface StreamFamily {
  labels: Record<string, string>;
  byHost: Map<string, Stream>;
}

/** A batch's records by column. */
export interface Entries {
  streams: Stream[];
  seconds: Float64Array;
  nanos: Int32Array;
}

export class Streams {
  readonly #labels: Record<string, string>;
  readonly #context: SinkContext;
  readonly #reader: EntryReader<StreamFamily>;
  /** The words of the keys that have their own labels. */
  readonly #kinds = new Set<string>();
  readonly #families = new Map<string, StreamFamily>();
  readonly #hosts = new ByteCache<string>();
  readonly #ownHost = hostname();
  /** False when the user's labels name the host, or leave no room for it. */
  readonly #byHost: boolean;
  readonly #twins = new Twins();
  #count = 0;
  #sweptAt = Date.now();

  constructor(options: HttpSinkOptions, context: SinkContext) {
    this.#labels = options.labels;
    this.#context = context;
    const names = Object.keys(this.#labelsOf('', '', '', () => ''));
    this.#byHost = !names.includes('host') && names.length - 1 < MAX_LABELS;
    this.#reader = new EntryReader(
      context,
      (kind) => this.#familyOf(kind),
      HOST_FIELDS,
      placeholdersOf(options, context),
    );
  }

  entriesOf(batch: Batch): Entries {
    if (Date.now() - this.#sweptAt > FORGET_AFTER_MS) this.#forgetIdle();
    const { count } = batch;
    const view = viewOf(batch.bytes);
    const entries: Entries = { streams: [], seconds: new Float64Array(count), nanos: new Int32Array(count) };
    for (let index = 0; index < count; index++) {
      const hash = hashOf(view, batch.offset(index), batch.offset(index + 1) - 1);
      // A replayed record is no twin of itself: it must have the time that it had, for Loki to know it again.
      const sequence = batch.originalSequence?.(index) ?? batch.sequence(index);
      const time = this.#twins.part(this.#reader.read(batch, index), hash, sequence);
      entries.seconds[index] = time.seconds;
      entries.nanos[index] = time.nanos;
      const host = this.#byHost ? this.#hostIn(batch.bytes, view) : '';
      const family = this.#reader.preparedFor(batch, index);
      entries.streams.push(family.byHost.get(host) ?? this.#addStream(family, host));
    }
    return entries;
  }

  /** The host of the record last read. */
  #hostIn(bytes: Buffer, view: DataView): string {
    for (let field = 0; field < HOST_FIELDS.length; field++) {
      const span = this.#reader.facts.span(field);
      if (!span || bytes[span.start] !== QUOTE || span.end - span.start > MAX_HOST_BYTES) continue;
      let host = this.#hosts.get(0, view, span.start, span.end);
      if (host === undefined) {
        // Loki could not parse a label that holds half a surrogate pair.
        host = Buffer.from(textOf(bytes, span)).toString();
        if (this.#hosts.full) this.#hosts.clear();
        this.#hosts.add(0, view, span.start, span.end, host);
      }
      if (host !== '') return host;
    }
    return this.#ownHost;
  }

  #labelsOf(system: string, level: string, type: string, lookup: Lookup): Record<string, string> {
    return { service_name: system, system, level, type, ...fillLabels(this.#labels, lookup) };
  }

  #familyOf({ system, level, rank, type, lookup }: Kind): StreamFamily {
    const kind = JSON.stringify(this.#labelsOf(system, level, type, () => ''));
    if (this.#kinds.size < MAX_KINDS) this.#kinds.add(kind);
    else if (!this.#kinds.has(kind)) {
      this.#sayOverflow('keys', MAX_KINDS);
      [system, level, type] = [OTHER, rank === undefined ? OTHER : level, OTHER];
    }
    let labels = this.#labelsOf(system, level, type, lookup);
    if (this.#count >= MAX_STREAMS && !this.#families.has(JSON.stringify(labels)))
      labels = this.#labelsOf(
        system,
        level,
        type,
        (name) => (name === 'hostname' && builtInValue(name)) || OTHER,
      );
    const id = JSON.stringify(labels);
    const family = this.#families.get(id) ?? { labels, byHost: new Map() };
    this.#families.set(id, family);
    return family;
  }

  #addStream({ labels, byHost }: StreamFamily, host: string): Stream {
    if (this.#count >= MAX_STREAMS) {
      this.#sayOverflow('hosts and labels', MAX_STREAMS);
      host = OTHER;
    }
    let stream = byHost.get(host);
    if (!stream) {
      const json = JSON.stringify(this.#byHost ? { ...labels, host } : labels);
      stream = { labels: json, usedAt: 0, checkedAt: 0, newestSeconds: 0 };
      byHost.set(host, stream);
      this.#count++;
    }
    return stream;
  }

  /** Hosts come and go, as pods do. */
  #forgetIdle(): void {
    this.#sweptAt = Date.now();
    for (const [id, { byHost }] of this.#families) {
      for (const [host, { usedAt }] of byHost)
        if (this.#sweptAt - usedAt > FORGET_AFTER_MS && byHost.delete(host)) this.#count--;
      if (byHost.size === 0) this.#families.delete(id);
    }
    this.#reader.forget();
  }

  #sayOverflow(what: string, limit: number): void {
    const { id, report } = this.#context;
    report.once(
      `${id} ${what}`,
      `${id}: the ${what} make more than ${formatCount(limit, 'Loki stream')}; further ones are labelled ${OTHER}`,
    );
  }
}

/** Loki keeps one of two equal lines with equal times, though a program may well log the same thing twice. */
class Twins {
  readonly #marks = new Float64Array(1 << TWIN_SLOT_BITS);
  readonly #firsts = new Float64Array(1 << TWIN_SLOT_BITS);

  /** Moves a recent record's twin within its millisecond, by the same amount whenever it is sent. */
  part(time: Instant, hash: number, sequence: number): Instant {
    const slot = hash >>> (32 - TWIN_SLOT_BITS);
    const mark = hash * 2 ** 20 + ((time.seconds * 1000 + Math.floor(time.nanos / 1e6)) % 2 ** 20);
    if (this.#marks[slot] !== mark) {
      this.#marks[slot] = mark;
      this.#firsts[slot] = sequence;
    }
    if (this.#firsts[slot] === sequence) return time;
    const within = time.nanos % 1e6;
    return {
      seconds: time.seconds,
      nanos: time.nanos - within + ((within + 1 + (sequence % 999_999)) % 1e6),
    };
  }
}

function hashOf(view: DataView, start: number, end: number): number {
  let hash = end - start;
  for (let at = start; at + 4 <= end; at += 4)
    hash = Math.imul(hash ^ (hash >>> 15) ^ view.getInt32(at, true), 0x9e3779b1);
  for (let at = end - ((end - start) % 4); at < end; at++)
    hash = Math.imul(hash ^ view.getUint8(at), 0x9e3779b1);
  return hash;
}
