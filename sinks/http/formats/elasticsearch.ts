// The bulk API of Elasticsearch and OpenSearch. Each record is created under its own id, so a repeat stores nothing.
import { type ByteWriter, Literal } from '../../../src/record/byte-writer.js';
import type { Batch, Outcome, RecordOutcome, SinkContext } from '../../../src/sink.js';
import { KiB, MiB } from '../../../src/support/units.js';
import { Clock } from '../../common/clock.js';
import { EntryReader } from '../../common/entries.js';
import { type Field, Fields, type JsonType, typeAt } from '../../common/fields.js';
import type { Reply } from '../answers.js';
import type { HttpSinkOptions } from '../options.js';
import type { Format, FormatFactory } from './format.js';
import { finish, Leads, members } from './json.js';

const DAY_MS = 86_400_000;
/** No document may hold these. */
const METADATA = /^_(id|index|source|routing|version|seq_no|primary_term|field_names|ignored|type)$/;
/** Loggers disagree on the types of these, and an index takes only the type that it met first. */
const CONTESTED = ['level', 'time', 'timestamp', 'ts', 'service', 'event', 'log', 'host', 'err', 'error'];
const FIELD_AT_FAULT = /(?:failed to parse field|mapping for|non object mapping) \[(\w+)\]/;
/** These come as an item's 400, but no record is to blame. */
const SET_UP_FAULT =
  /^(invalid_index_name|index_closed|validation_exception|\w+: (no write index|pipeline with id|Document ID is not supported))/;

const LOG_LEVEL = 0;
const LOG_KEY = 1;
const BEFORE_TIME = new Literal('"}}\n{"@timestamp":"');
const AFTER_TIME = new Literal('Z"');
const END = new Literal('}\n');

interface Item {
  status?: number;
  error?: { type?: string; reason?: string; caused_by?: { reason?: string } };
}

/** The types that the index has refused for one field, each with the number of the refusal. */
type Misfits = Map<JsonType, number>;

interface Label {
  leads: Leads;
  /** True when the name is not the record's to use. */
  taken: boolean;
  misfits: Misfits | undefined;
}

class Bulk implements Format {
  readonly contentType = 'application/x-ndjson';
  readonly path = '/_bulk';
  readonly limits = { records: 5000, bytes: 4 * MiB };
  readonly #index: string | undefined;
  readonly #entries: EntryReader<{ level: Literal; key: Literal }>;
  readonly #clock = new Clock((date) => date.toISOString().slice(0, -7));
  readonly #misfits = new Map(CONTESTED.map((name): [string, Misfits] => [name, new Map()]));
  readonly #fields = new Fields<Label>((name) => ({
    leads: new Leads(name),
    taken: name === '@timestamp' || METADATA.test(name),
    misfits: this.#misfits.get(name.split('.', 1)[0]),
  }));
  #refusals = 0;
  readonly #refusalsWhenSent = new WeakMap<Batch, number>();

  constructor({ url, index }: HttpSinkOptions, context: SinkContext) {
    this.#index = index ?? (/[^/]\/_bulk\/?$/.test(new URL(url).pathname) ? undefined : 'topiclog');
    this.#entries = new EntryReader(
      context,
      ({ level, key }) => ({
        level: new Literal(`,${members({ 'log.level': level })}`),
        key: new Literal(`,${members({ logKey: key })}`),
      }),
      ['log.level', 'logKey'],
    );
    // Our own log.level makes `log` an object.
    for (const type of ['string', 'number', 'boolean'] as const) this.#misfits.get('log')?.set(type, 0);
  }

  encode(batch: Batch, out: ByteWriter): Buffer {
    this.#refusalsWhenSent.set(batch, this.#refusals);
    let day = Number.NaN;
    let action = END;
    for (let index = 0; index < batch.count; index++) {
      // The day of acceptance, not of sending, so that a repeat meets its twin in the same index.
      const accepted = Math.floor(batch.acceptedAt(index) / DAY_MS);
      if (accepted !== day) action = this.#actionFor(accepted);
      day = accepted;
      out.literal(action);
      out.text(batch.recordId(index));
      this.#writeDocument(batch, index, out);
    }
    return finish(out);
  }

  /** An item's error may quote the value at fault, more than once. */
  maxAnswerBytes(batch: Batch): number {
    return batch.count * 2 * KiB + batch.bytes.length * 4;
  }

  read(reply: Reply, batch: Batch): Outcome | undefined {
    if (!reply.ok || reply.body === '' || /^\{[^[]*"errors":\s*false/.test(reply.body)) return undefined;
    const items = reply.json<{ items: Record<string, Item>[] }>()?.items;
    if (!Array.isArray(items) || items.length !== batch.count) {
      return { kind: 'retry', reason: `not an answer to a bulk request: ${reply.reason}` };
    }
    const outcomes = items.map((item, index) =>
      this.#outcomeOf(Object.values(item ?? {})[0] ?? {}, reply, batch, index),
    );
    return { kind: 'each', outcomes };
  }

  #actionFor(day: number): Literal {
    const _index = this.#index?.replaceAll('{date}', new Date(day * DAY_MS).toISOString().slice(0, 10));
    return new Literal(JSON.stringify({ create: { _index, _id: '' } }).slice(0, -'"}}'.length));
  }

  #writeDocument(batch: Batch, index: number, out: ByteWriter): void {
    const { facts } = this.#entries;
    const time = this.#entries.read(batch, index);
    const { level, key } = this.#entries.preparedFor(batch, index);
    out.literal(BEFORE_TIME);
    this.#clock.write(out, time);
    if (time.nanos % 1e6 !== 0) out.digits(time.nanos % 1e6, 6);
    out.literal(AFTER_TIME);
    if (!facts.span(LOG_LEVEL)) out.literal(level);
    if (!facts.span(LOG_KEY)) out.literal(key);

    const { list, count } = this.#fields.read(batch.bytes, batch.offset(index));
    for (let at = 0; at < count; at++) {
      const field = list[at];
      const { leads, taken, misfits } = field.label;
      if (taken && field.start === facts.timeSpan()?.start) continue;
      const unfit = taken || (misfits?.size && misfits.has(typeOf(batch, field)));
      out.literal(unfit ? leads.renamed(typeOf(batch, field)) : leads.own);
      out.copy(batch.bytes, field.start, field.end);
    }
    out.literal(END);
  }

  #outcomeOf({ status = 0, error }: Item, reply: Reply, batch: Batch, index: number): RecordOutcome {
    if ((status >= 200 && status < 300) || status === 409) return { kind: 'delivered' };
    const said = [error?.type, error?.reason, error?.caused_by?.reason].filter(Boolean).join(': ');
    const reason = `the bulk item got ${status}: ${reply.quote(said)}`;
    const blamed = [400, 413, 422].includes(status) && !SET_UP_FAULT.test(said);
    return { kind: blamed && !this.#canMend(said, batch, index) ? 'rejected' : 'retry', reason };
  }

  /** Whether the record will go differently next time, having learned that one of its fields does not fit. */
  #canMend(said: string, batch: Batch, index: number): boolean {
    const misfits = this.#misfits.get(FIELD_AT_FAULT.exec(said)?.[1] ?? '');
    if (!misfits) return false;
    const { list, count } = this.#fields.read(batch.bytes, batch.offset(index));
    const field = list.slice(0, count).find(({ label }) => label.misfits === misfits);
    if (!field) return false;
    const type = typeOf(batch, field);
    const learned = misfits.get(type) ?? ++this.#refusals;
    misfits.set(type, learned);
    return learned > (this.#refusalsWhenSent.get(batch) ?? 0);
  }
}

/** To an index, `service.name` makes `service` an object. */
const typeOf = ({ bytes }: Batch, { name, start }: Field<Label>): JsonType =>
  name.includes('.') ? 'object' : typeAt(bytes, start);

export const elasticsearch: FormatFactory = (options, context) => new Bulk(options, context);
