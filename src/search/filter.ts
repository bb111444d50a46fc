// Decides which records of a batch match a query. `search`, `replay` and `tail` all use it.
import { FieldValues } from '../conditions/field-values.js';
import { compile, ORDERS, type Predicate } from '../conditions/predicates.js';
import { type Condition, testsIn } from '../conditions/where.js';
import { TopicExchange } from '../exchange/topic-exchange.js';
import { type Levels, STANDARD_LEVELS } from '../record/levels.js';
import { type Grep, grepFor } from './grep.js';
import type { Lines } from './lines.js';
import { type Query, QueryError, TOO_SLOW } from './query.js';
import { type LevelOptions, RecordReader } from './record-reader.js';

/** How a level that stands in no field is noted: see `Records.spans`. */
const placeOf = (level: string): number => STANDARD_LEVELS.indexOf(level) + 1;

export class Filter {
  readonly #exchange = new TopicExchange<true>();
  readonly #fields: string[] = [];
  readonly #passes: Predicate | undefined;
  readonly #values: FieldValues;
  readonly #greps: Grep[];
  readonly #reader: RecordReader;
  readonly #levelMayPass: (level: string | undefined) => boolean;
  readonly #since: number;
  readonly #until: number;
  #spans = new Uint32Array(0);
  #chosen = new Uint32Array(0);

  /** `patienceMs` is how long a regular expression may take on one batch. */
  constructor(query: Query, config: LevelOptions, patienceMs?: number) {
    for (const pattern of query.patterns) this.#exchange.bind(pattern, true);
    this.#passes = query.where && compile(query.where, this.#fields, false);
    this.#values = new FieldValues(this.#fields.length, patienceMs);
    this.#greps = (query.grep ?? []).map((text) => grepFor(text, query.ignoreCase));
    this.#reader = new RecordReader(config, this.#fields);
    this.#levelMayPass = levelTestIn(query.where, this.#reader.levels);
    this.#since = query.since ?? -Infinity;
    this.#until = query.until ?? Infinity;
  }

  /** Whether a record with this key can match. */
  wantsKey(key: string): boolean {
    return this.#exchange.route(key).length > 0 && this.#levelMayPass(this.#reader.levelOfAll(key));
  }

  /** Whether all times from `earliest` to `latest`, in whole milliseconds, are in the query's range. */
  coversTimes([earliest, latest]: readonly [number, number]): boolean {
    return earliest >= this.#since && latest + 1 <= this.#until;
  }

  /**
   * The indexes of the matches, which last until the next call. `isKnownInRange` spares a look at the records' times.
   * Throws `QueryError`.
   */
  select(lines: Lines, isKnownInRange = false): Uint32Array {
    const isInRange = isKnownInRange || (this.#since === -Infinity && this.#until === Infinity);
    if (this.#chosen.length < lines.count) {
      this.#chosen = new Uint32Array(lines.count * 2);
      this.#spans = new Uint32Array(lines.count * 4 * this.#fields.length);
    }
    let chosen = this.#byKey(lines);
    for (const grep of this.#greps) chosen = byText(lines, chosen, grep);
    if (this.#passes || !isInRange) chosen = this.#scan(lines, chosen, isInRange);
    return this.#passes && chosen.length > 0 ? this.#byCondition(lines, chosen, this.#passes) : chosen;
  }

  #byKey({ keys, keyOf, count }: Lines): Uint32Array {
    const wanted = keys.map((key) => this.wantsKey(key));
    const chosen = this.#chosen;
    let kept = 0;
    for (let index = 0; index < count; index++) if (wanted[keyOf[index]]) chosen[kept++] = index;
    return chosen.subarray(0, kept);
  }

  /** Keeps the records in the range of time, and notes where their fields stand. */
  #scan(lines: Lines, chosen: Uint32Array, isInRange: boolean): Uint32Array {
    const { bytes, ends } = lines;
    const { facts } = this.#reader;
    const spans = this.#spans;
    const width = this.#fields.length;
    const level = this.#fields.indexOf('level');
    // An expression is run on the whole batch, also on the records that are out already.
    spans.fill(0, 0, lines.count * width * 2);
    let kept = 0;
    for (let at = 0; at < chosen.length; at++) {
      const index = chosen[at];
      facts.read(bytes, index === 0 ? 0 : ends[index - 1]);
      if (!isInRange) {
        const time = this.#reader.time() ?? lines.acceptedAt(index);
        if (time < this.#since || time >= this.#until) continue;
      }
      chosen[kept++] = index;
      for (let field = 0, to = index * width * 2; field < width; field++, to += 2) {
        const span = field === level ? facts.levelSpan() : facts.span(field);
        if (span !== undefined) {
          spans[to] = span.start;
          spans[to + 1] = span.end;
        } else if (field === level) spans[to] = placeOf(facts.level() ?? '');
      }
    }
    return chosen.subarray(0, kept);
  }

  #byCondition(lines: Lines, chosen: Uint32Array, passes: Predicate): Uint32Array {
    const values = this.#values;
    const { bytes, count, ends, keys, keyOf, levels } = lines;
    values.load({ bytes, count, ends, keys, keyOf, spans: this.#spans, levels });
    if (this.#fields.includes('level')) this.#preferKeys(lines, chosen);
    let kept = 0;
    for (let at = 0; at < chosen.length; at++) {
      values.index = chosen[at];
      if (passes(values)) chosen[kept++] = chosen[at];
    }
    if (values.undecided > 0) throw new QueryError(TOO_SLOW);
    return chosen.subarray(0, kept);
  }

  /** Where a record's level seems another than its key's, conditions are left with the key's. */
  #preferKeys({ keys, keyOf }: Lines, chosen: Uint32Array): void {
    const values = this.#values;
    const field = this.#fields.indexOf('level');
    const levels = keys.map((key) => this.#reader.levelOfAll(key));
    for (const index of chosen) {
      values.index = index;
      values.select(field);
      const level = levels[keyOf[index]];
      const at = (index * this.#fields.length + field) * 2;
      if (level !== undefined && level !== values.level()) this.#spans.set([placeOf(level), 0], at);
    }
  }
}

function byText({ bytes, ends }: Lines, chosen: Uint32Array, grep: Grep): Uint32Array {
  const holds = grep(bytes);
  let kept = 0;
  for (const index of chosen)
    if (holds(index === 0 ? 0 : ends[index - 1], ends[index])) chosen[kept++] = index;
  return chosen.subarray(0, kept);
}

/** What `where` asks of a level by name, so that whole keys are ruled out with no look at their records. */
function levelTestIn(where: Condition | undefined, levels: Levels): (level: string | undefined) => boolean {
  const isByName = (part: Condition): boolean =>
    testsIn(part).every(
      ({ field, operator, operand }) =>
        field === 'level' && operator in ORDERS && levels.known(String(operand)),
    );
  const parts = (where?.kind === 'all' ? where.parts : where ? [where] : []).filter(isByName);
  const passes = compile({ kind: 'all', parts }, []);
  const values = new FieldValues(1);
  const record = {
    bytes: Buffer.from('{}\n'),
    count: 1,
    ends: Uint32Array.of(3),
    keys: [''],
    keyOf: Uint32Array.of(0),
    levels,
  };
  const failing = STANDARD_LEVELS.filter((level) => {
    values.load({ ...record, spans: Uint32Array.of(placeOf(level), 0) });
    return !passes(values);
  });
  return (level) => !failing.includes(level ?? '');
}
