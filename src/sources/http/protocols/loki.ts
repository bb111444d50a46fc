// Loki's push API. An entry's line is the event's line. Its stream's labels and its structured metadata are fields.
import { snappyUncompressor } from 'hysnappy';
import { PbfReader } from 'pbf';
import type { Header } from '../../../ingest/input.js';
import { OPEN_BRACE, QUOTE } from '../../../json/ascii.js';
import { BinaryReader } from '../../../protobuf/binary-reader.js';
import { JsonReader } from '../../../protobuf/json-reader.js';
import { headOf, Malformed, type Schema, schemaOf, valuesOf } from '../../../protobuf/reader.js';
import { SYSTEM_FIELDS } from '../../../record/key.js';
import { describeError } from '../../../support/text.js';
import { formatSize, MiB } from '../../../support/units.js';
import { eventTime, eventTimeOfNanos } from '../../events.js';
import { tooLarge } from '../body.js';
import { Refusal } from '../refusal.js';
import { parseLabels } from './loki-labels.js';
import type { Protocol, RequestEvents } from './protocol.js';

const REQUEST = schemaOf({ streams: [1, 'message'] });
const STREAM = schemaOf({ labels: [1, 'string'], entries: [2, 'message'] });
const JSON_STREAM = schemaOf({ stream: [1, 'message'], values: [2, 'message'] });
const ENTRY = schemaOf({
  timestamp: [1, 'message'],
  line: [2, 'string'],
  structuredMetadata: [3, 'message'],
});
const TIMESTAMP = schemaOf({ seconds: [1, 'int'], nanos: [2, 'int'] });
const PAIR = schemaOf({ name: [1, 'string'], value: [2, 'string'] });

/** Where Loki itself looks for a level and for a service's name, besides the fields that keys read anyway. */
const LEVEL_LABELS = ['level', 'severity', 'lvl', 'detected_level'];
const SERVICE_LABELS = ['service_name', 'application', 'container', 'container_name', 'component', 'job'];
/** By default Loki allows an entry 15 labels, and 128 pairs or 64 KiB of metadata. */
const MAX_LABELS = { count: 1000, size: MiB };

type Described = Omit<Header, 'time'>;

const loki: Protocol = {
  name: 'a Loki push',
  ownCoding: 'snappy',
  read: (body, isJson, events) => (isJson ? readJson(body, events) : readProtobuf(body, events)),
  accept: (response) => void response.writeHead(204).end(),
  refuse(response, { status, message, headers }) {
    const text = { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' };
    response.writeHead(status, { ...headers, ...text }).end(`${message}\n`);
  },
};

export default loki;

function checkLabels(count: number, size: number): void {
  if (count <= MAX_LABELS.count && size <= MAX_LABELS.size) return;
  throw new Refusal(
    413,
    `an entry has over ${MAX_LABELS.count} labels, or ${formatSize(MAX_LABELS.size)} of them`,
  );
}

class Labels {
  /** Each value is JSON. */
  readonly byName: Map<string, string>;
  #size: number;

  constructor(base?: Labels) {
    this.byName = new Map(base?.byName);
    this.#size = base ? base.#size : 0;
  }

  setJson(name: string, json: string): void {
    this.#size += name.length + json.length;
    checkLabels(this.byName.set(name, json).size, this.#size);
  }

  setText(name: string, text: string): void {
    // Escapes can make it six times as long.
    checkLabels(1, text.length);
    this.setJson(name, JSON.stringify(text));
  }
}

function describe({ byName: labels }: Labels): Described {
  const textOfFirst = (names: readonly string[]): string | undefined => {
    const json = names.map((name) => labels.get(name)).find((value) => value && value !== '"unknown"');
    return json && String(JSON.parse(json));
  };
  const members = [...labels].filter(([name]) => name !== 'level');
  return {
    level: textOfFirst(LEVEL_LABELS),
    system: textOfFirst(SYSTEM_FIELDS) ? undefined : textOfFirst(SERVICE_LABELS),
    fields: members.map(([name, json]) => `${JSON.stringify(name)}:${json}`).join(),
  };
}

/** The entries of one stream. */
class Stream {
  readonly labels = new Labels();
  #described: Described | undefined;
  #withMetadata: Labels | undefined;

  constructor(private readonly events: RequestEvents) {}

  /** For the next entry. */
  get metadata(): Labels {
    this.#withMetadata ??= new Labels(this.labels);
    return this.#withMetadata;
  }

  add(time: string): void {
    this.#described ??= describe(this.labels);
    const { level, system, fields } = this.#withMetadata ? describe(this.#withMetadata) : this.#described;
    this.#withMetadata = undefined;
    this.events.add({ time, level, system, fields });
  }
}

function readJson(body: Buffer, events: RequestEvents): void {
  const reader = new JsonReader(body);
  const readLabels = (object: number, labels: Labels): void => {
    for (const members = reader.members(object); members.next(); ) {
      const json = body.toString('utf8', members.at, reader.endOf(members.at)).replace(/[\r\n]/g, '');
      labels.setJson(reader.scalar(members.name), json);
    }
  };
  const readEntry = (entry: number, stream: Stream): void => {
    const parts = reader.elements(entry);
    const nanos = parts.next() ? reader.scalar(parts.at) : '';
    if (!/^\d+$/.test(nanos) || !parts.next()) throw new Malformed('no ["<nanoseconds>", "<line>"]', entry);
    if (body[parts.at] === QUOTE) reader.writeText(parts.at, events.line);
    else reader.writeString(parts.at, events.line);
    while (parts.next()) if (body[parts.at] === OPEN_BRACE) readLabels(parts.at, stream.metadata);
    stream.add(eventTimeOfNanos(nanos));
  };

  reader.expect(REQUEST);
  for (const message of valuesOf(reader, reader.root, REQUEST, 'streams')) {
    const stream = new Stream(events);
    const labels = headOf(reader, message, JSON_STREAM);
    if (labels === undefined) throw new Malformed('a stream with no labels in "stream"', message);
    readLabels(labels, stream.labels);
    for (const entry of valuesOf(reader, message, JSON_STREAM, 'values')) readEntry(entry, stream);
  }
}

function readProtobuf(body: Buffer, events: RequestEvents): void {
  const reader = new BinaryReader(uncompress(body, events.options.maxBody));
  const bothFields = (message: number, schema: Schema): string[] => {
    const values = ['', ''];
    const cursor = reader.open(message, schema);
    for (let field = cursor.next(); field; field = cursor.next())
      values[field.number - 1] = reader.scalar(cursor.at, field.type);
    return values;
  };
  const readEntry = (entry: number, stream: Stream): void => {
    let time = ['', ''];
    const cursor = reader.open(entry, ENTRY);
    for (let field = cursor.next(); field; field = cursor.next()) {
      if (field.name === 'line') reader.writeText(cursor.at, events.line);
      else if (field.name === 'timestamp') time = bothFields(cursor.at, TIMESTAMP);
      else {
        const [name, value] = bothFields(cursor.at, PAIR);
        stream.metadata.setText(name, value);
      }
    }
    stream.add(eventTime(Number(time[0]), Number(time[1])));
  };

  for (const message of valuesOf(reader, reader.root, REQUEST, 'streams')) {
    const stream = new Stream(events);
    const labels = headOf(reader, message, STREAM);
    const text = labels === undefined ? '' : reader.scalar(labels, 'string');
    checkLabels(1, text.length);
    for (const [name, value] of parseLabels(text)) stream.labels.setText(name, value);
    for (const entry of valuesOf(reader, message, STREAM, 'entries')) readEntry(entry, stream);
  }
}

/** It never gives back the memory that it has grown to, so a large body gets one of its own. */
let uncompressor: ReturnType<typeof snappyUncompressor> | undefined;

function uncompress(body: Buffer, maxBody: number): Buffer {
  try {
    // Snappy starts with the unpacked length, as a protobuf varint. No valid block expands more than 22 times.
    const length = new PbfReader(body).readVarint();
    if (length > 22 * body.length) throw new Error('its length is wrong');
    if (length > maxBody) throw tooLarge(maxBody);
    uncompressor ??= snappyUncompressor();
    const bytes = (length > 4 * MiB ? snappyUncompressor() : uncompressor)(body, length);
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Error(`it is not a snappy block: ${describeError(error)}`);
  }
}
