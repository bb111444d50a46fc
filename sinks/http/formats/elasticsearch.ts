// The bulk API of Elasticsearch and OpenSearch. Each record is created under its own id, so a repeat stores nothing.
import { type ByteWriter, Literal } from '../../../src/json/byte-writer.js';
import { Clock } from '../../../src/record/clock.js';
import type { Batch, Outcome, RecordOutcome, SinkContext } from '../../../src/sink.js';
import { KiB, MiB } from '../../../src/support/units.js';
import { EntryReader, type Kind } from '../../common/entries.js';
import { type Field, Fields, type JsonType, typeAt } from '../../common/fields.js';
import type { Reply } from '../answers.js';
import type { HttpSinkOptions } from '../options.js';
import { Attempt, DELIVERED, rejected, UNDECIDED } from './attempt.js';
import { type Item, readItemError } from './elasticsearch-errors.js';
import type { Format, FormatFactory, Post } from './format.js';
import { finish, Leads, laterFields } from './json.js';
import { elasticsearchIndex, placeholdersOf, variesByRecord } from './naming.js';

/** No document may hold these. */
const METADATA = /^_(id|index|source|routing|version|seq_no|primary_term|field_names|ignored|type)$/;
/** Loggers disagree on the types of these, and an index takes only the type that it met first. */
const CONTESTED = ['level', 'time', 'timestamp', 'ts', 'service', 'event', 'log', 'host', 'err', 'error'];

const INDEX_STATUSES = [400, 403, 404];

const LOG_LEVEL = 0;
const LOG_KEY = 1;
const BEFORE_TIME = new Literal('"}}\n{"@timestamp":"');
const AFTER_TIME = new Literal('Z"');
const END = new Literal('}\n');

const IN_FAILURE_STORE = rejected(
  "the data stream did not index it, and put it in its failure store; the error is in that store's copy",
);

/** What is known of the types that the index takes for one contested field. */
interface Types {
  fit: Set<JsonType>;
  unfit: Set<JsonType>;
}

/** A contested field as one record has it. */
interface Typed {
  types: Types;
  type: JsonType;
}

/** What one attempt has tried for a record that the index refused. */
interface Retries {
  /** The fields for whose sake it was sent again. An empty name stands for a try with no change. */
  mended: Set<string>;
  /** Sets of fields to rename in turn, when the index does not say which it refused. The first is being tried. */
  guesses?: Typed[][];
}

/** The JSON that records of one kind share. `action` ends inside the `_id`. */
interface Prepared {
  action: Literal;
  level: Literal;
  key: Literal;
}

/** By the records' sequence numbers. */
type History = Map<number, Retries>;

class Bulk implements Format {
  readonly contentType = 'application/x-ndjson';
  readonly path = '/_bulk';
  readonly limits = { records: 5000, bytes: 4 * MiB };
  readonly #indexVaries: boolean;
  readonly #entries: EntryReader<Prepared>;
  readonly #clock = new Clock((date) => date.toISOString().slice(0, -7));
  readonly #types = new Map(
    CONTESTED.map((name): [string, Types] => [name, { fit: new Set(), unfit: new Set() }]),
  );
  readonly #fields = new Fields((name) => ({
    leads: new Leads(name),
    /** True when the name is not the record's to use. */
    taken: name === '@timestamp' || METADATA.test(name),
    types: this.#types.get(name.split('.', 1)[0]),
  }));

  constructor(options: HttpSinkOptions, context: SinkContext) {
    const index =
      options.index ?? (/[^/]\/_bulk\/?$/.test(new URL(options.url).pathname) ? undefined : 'topiclog');
    const prepare = ({ level, key, lookup }: Kind): Prepared => {
      const create = { _index: index && elasticsearchIndex(index, lookup), _id: '' };
      const action = new Literal(JSON.stringify({ create }).slice(0, -'"}}'.length));
      return { action, level: laterFields({ 'log.level': level }), key: laterFields({ logKey: key }) };
    };
    this.#indexVaries = variesByRecord(index);
    this.#entries = new EntryReader(
      context,
      prepare,
      ['log.level', 'logKey'],
      placeholdersOf(options, context),
    );
    // Our own log.level makes `log` an object.
    for (const type of ['string', 'number', 'boolean'] as const) this.#types.get('log')?.unfit.add(type);
  }

  deliver(batch: Batch, post: Post): Promise<Outcome> {
    const history: History = new Map();
    return new Attempt(batch, post).rejectTooWide().finish({
      encode: (part, out) => this.#encode(part, out, history),
      // An item's error may quote the value at fault, more than once.
      maxAnswerBytes: (part) => part.count * 2 * KiB + part.bytes.length * 4,
      read: (reply, part) => this.#read(reply, part, history),
    });
  }

  #encode(batch: Batch, out: ByteWriter, history: History): Buffer {
    for (let index = 0; index < batch.count; index++) {
      const guess = history.size > 0 ? history.get(batch.sequence(index))?.guesses?.[0] : undefined;
      this.#writeDocument(batch, index, out, guess);
    }
    return finish(out);
  }

  #writeDocument(batch: Batch, index: number, out: ByteWriter, guess: Typed[] | undefined): void {
    const { facts } = this.#entries;
    const time = this.#entries.read(batch, index);
    const { action, level, key } = this.#entries.preparedFor(batch, index);
    out.literal(action);
    out.text(batch.recordId(index));
    out.literal(BEFORE_TIME);
    this.#clock.write(out, time);
    if (time.nanos % 1e6 !== 0) out.digits(time.nanos % 1e6, 6);
    out.literal(AFTER_TIME);
    if (!facts.span(LOG_LEVEL)) out.literal(level);
    if (!facts.span(LOG_KEY)) out.literal(key);

    const { list, count } = this.#fields.read(batch.bytes, batch.offset(index));
    for (let at = 0; at < count; at++) {
      const field = list[at];
      const { leads, taken, types } = field.label;
      if (taken && field.start === facts.timeSpan()?.start) continue;
      const unfit =
        taken ||
        (types?.unfit.size && types.unfit.has(typeOf(batch, field))) ||
        guess?.some((each) => each.types === types);
      out.literal(unfit ? leads.renamed(typeOf(batch, field)) : leads.own);
      out.copy(batch.bytes, field.start, field.end);
    }
    out.literal(END);
  }

  #read(reply: Reply, batch: Batch, history: History): Outcome | undefined {
    if (!reply.ok || reply.body === '') return undefined;
    // A document that went to a failure store does not count among the errors.
    const usedStore = /"failure_store":\s*"used"/.test(reply.body);
    const isGuessing = usedStore || [...history.values()].some(({ guesses }) => guesses);
    if (!usedStore && /^\{[^[]*"errors":\s*false/.test(reply.body)) {
      for (let index = 0; isGuessing && index < batch.count; index++) this.#learnFrom(batch, index, history);
      return undefined;
    }
    const answers = reply.json<{ items: Record<string, Item>[] }>()?.items;
    if (!Array.isArray(answers) || answers.length !== batch.count) {
      return { kind: 'retry', reason: `not an answer to a bulk request: ${reply.reason}` };
    }
    const items = answers.map((answer) => Object.values(answer ?? {})[0] ?? {});
    const stored = items.map(isStored);
    for (let index = 0; isGuessing && index < batch.count; index++)
      if (stored[index]) this.#learnFrom(batch, index, history);

    const outcomes = items.map((item, index) => {
      if (stored[index]) return DELIVERED;
      const retries = history.get(batch.sequence(index)) ?? { mended: new Set() };
      history.set(batch.sequence(index), retries);
      return item.failure_store === 'used'
        ? this.#nextGuess(batch, index, retries)
        : this.#outcomeOf(item, reply, batch, index, retries);
    });
    // An error of unknown cause is the record's if the cluster takes others. Else delivery has to find out.
    const refusal = outcomes.find((outcome) => outcome.kind === 'refused');
    if (refusal && !stored.includes(true)) return refusal;
    return {
      kind: 'each',
      outcomes: outcomes.map((each) => (each.kind === 'refused' ? rejected(each.reason) : each)),
    };
  }

  #outcomeOf(
    item: Item,
    reply: Reply,
    batch: Batch,
    index: number,
    { mended }: Retries,
  ): RecordOutcome | { kind: 'refused'; reason: string } {
    const { message, blame, field = '', fieldLimit, mayBeRace } = readItemError(item);
    const reason = `the bulk item got ${item.status ?? 0}: ${reply.quote(message)}`;
    // An index that is missing, closed or forbidden must not hold up the records of others.
    const isIndexAtFault = this.#indexVaries && INDEX_STATUSES.includes(item.status ?? 0);
    if (blame === 'cluster') return { kind: isIndexAtFault ? 'postponed' : 'retry', reason };
    if (blame === 'unknown') return { kind: 'refused', reason };
    // Records that need no new field still fit, so they must not wait behind this one.
    if (blame === 'mapping')
      return { kind: namesIn(batch.record(index)) > fieldLimit ? 'rejected' : 'postponed', reason };
    const misfit = this.#contestedIn(batch, index).find(({ types }) => types === this.#types.get(field));
    misfit?.types.unfit.add(misfit.type);
    const mend = misfit ? field : '';
    if ((!misfit && !mayBeRace) || mended.has(mend)) return rejected(reason);
    mended.add(mend);
    return UNDECIDED;
  }

  /** A failure store hides the error. Each contested field that is in doubt is renamed in turn, and then all are. */
  #nextGuess(batch: Batch, index: number, retries: Retries): RecordOutcome {
    if (retries.guesses) {
      // A guess that has proved right for another record comes first, or the next would get the credit.
      const isProven = (guess: Typed[]): number =>
        Number(guess.every(({ types, type }) => types.unfit.has(type)));
      retries.guesses = retries.guesses.slice(1).sort((a, b) => isProven(b) - isProven(a));
    } else {
      const suspects = this.#contestedIn(batch, index).filter(
        ({ types, type }) => !types.fit.has(type) && !types.unfit.has(type),
      );
      retries.guesses = suspects.map((suspect) => [suspect]);
      if (suspects.length > 1) retries.guesses.push(suspects);
    }
    return retries.guesses.length > 0 ? UNDECIDED : IN_FAILURE_STORE;
  }

  /** A stored record shows that its types fit, and that a guess which was made for it is right. */
  #learnFrom(batch: Batch, index: number, history: History): void {
    for (const { types, type } of history.get(batch.sequence(index))?.guesses?.[0] ?? [])
      types.unfit.add(type);
    for (const { types, type } of this.#contestedIn(batch, index)) types.fit.add(type);
  }

  #contestedIn(batch: Batch, index: number): Typed[] {
    const { list, count } = this.#fields.read(batch.bytes, batch.offset(index));
    const found = new Map<Types, Typed>();
    for (const field of list.slice(0, count)) {
      const { types } = field.label;
      if (types && !found.has(types)) found.set(types, { types, type: typeOf(batch, field) });
    }
    return [...found.values()];
  }
}

/** 409 means that an earlier request stored it. */
const isStored = ({ status = 0, failure_store }: Item): boolean =>
  failure_store !== 'used' && ((status >= 200 && status < 300) || status === 409);

/** Roughly how many field names a record holds, at any depth. */
function namesIn(record: Buffer): number {
  let count = 0;
  for (let at = record.indexOf('":'); at !== -1; at = record.indexOf('":', at + 2)) count++;
  return count;
}

/** To an index, `service.name` makes `service` an object. */
const typeOf = ({ bytes }: Batch, { name, start }: Field<unknown>): JsonType =>
  name.includes('.') ? 'object' : typeAt(bytes, start);

export const elasticsearch: FormatFactory = (options, context) => new Bulk(options, context);
