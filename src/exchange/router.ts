// Chooses each record's queues: by bindings, then `where`, then `sample`. Bindings are matched once for each key
// in a batch, and a record is looked at only when its key reaches a queue that has a condition or a sample.

import { FieldValues } from '../conditions/field-values.js';
import { Levels } from '../record/levels.js';
import type { Records } from '../record/records.js';
import { type Explanation, explainRecord } from './explanation.js';
import type { SelectionOptions } from './options.js';
import { sampleHash } from './sample.js';
import { type Selector, type Selectors, selectorsOf } from './selectors.js';
import { TopicExchange } from './topic-exchange.js';

export interface RouterConfig {
  queues: Readonly<Record<string, SelectionOptions>>;
  unrouted?: string | undefined;
  levels?: Readonly<Record<string, number>>;
}

export interface Choice {
  key: string;
  /** In the config's order. For an unmatched record, the `unrouted` queue if there is one. */
  queues: readonly string[];
  /** No queue's bindings and condition took it. */
  unmatched: boolean;
  /** The queues that it matched, but whose sample left it out. */
  sampledOut: readonly string[];
}

export interface Routing {
  choices: readonly Choice[];
  /** Record i goes as `choices[choiceOf[i]]` says. */
  choiceOf: Uint32Array;
  /** How often an expression in a `where` ran out of time. The queue then takes the record. */
  undecided: number;
}

/** A choice without its key. Decisions form a tree, a step for each queue, so records that go alike share their lists. */
interface Decision extends Omit<Choice, 'key'> {
  next: (Decision | undefined)[];
  /** For each of a batch's keys, where its choice with this decision stands. It holds only while `batch` is current. */
  choiceByKey: number[];
  batch: number;
}

const MAX_DECISIONS = 10_000;

const newDecision = (
  queues: readonly string[] = [],
  sampledOut: readonly string[] = [],
  unmatched = true,
): Decision => ({ queues, unmatched, sampledOut, next: [], choiceByKey: [], batch: 0 });
const looksAtRecords = ({ passes, rate }: Selector): boolean => passes !== undefined || rate < 1;

export class Router {
  /** The fields that conditions, samples and windows read. A reader must be told to note them. */
  readonly fields: readonly string[];

  readonly #selectors: Selectors;
  readonly #exchange = new TopicExchange<Selector>();
  readonly #values: FieldValues;
  readonly #levels: Levels;
  readonly #keysDecide: boolean;
  #root = newDecision();
  #decisions = 0;
  #batch = 0;

  constructor({ queues, unrouted, levels }: RouterConfig) {
    this.#selectors = selectorsOf(queues, unrouted);
    this.fields = this.#selectors.fields;
    this.#values = new FieldValues(this.fields.length);
    this.#levels = new Levels(levels);
    this.#keysDecide = !this.#selectors.queues.some(looksAtRecords);
    for (const queue of this.#selectors.queues) {
      for (const pattern of queue.bindings) this.#exchange.bind(pattern, queue);
    }
  }

  route(records: Records): Routing {
    const { keys, keyOf, count } = records;
    if (this.#keysDecide) {
      return {
        choices: keys.map((key) => toChoice(key, this.#decide(this.#exchange.route(key)))),
        choiceOf: keyOf,
        undecided: 0,
      };
    }

    const choices: Choice[] = [];
    const choiceOf = new Uint32Array(count);
    const plans = keys.map((key) => {
      const bound = [...this.#exchange.route(key)];
      const { unrouted } = this.#selectors;
      const varies =
        bound.length > 0 ? bound.some(looksAtRecords) : unrouted !== undefined && looksAtRecords(unrouted);
      const fixed = varies ? undefined : choices.push(toChoice(key, this.#decide(bound))) - 1;
      return { key, bound, fixed };
    });
    const batch = ++this.#batch;
    this.#values.load(records);
    this.#values.undecided = 0;
    for (let index = 0; index < count; index++) {
      const { key, bound, fixed } = plans[keyOf[index]];
      let choice = fixed;
      if (choice === undefined) {
        this.#values.index = index;
        const decision = this.#decide(bound);
        if (decision.batch !== batch) {
          decision.batch = batch;
          decision.choiceByKey = [];
        }
        decision.choiceByKey[keyOf[index]] ??= choices.push(toChoice(key, decision)) - 1;
        choice = decision.choiceByKey[keyOf[index]];
      }
      choiceOf[index] = choice;
    }
    return { choices, choiceOf, undecided: this.#values.undecided };
  }

  explain(records: Records, index: number): Explanation {
    this.#values.load(records);
    this.#values.index = index;
    return explainRecord(this.#values, this.#exchange.matches(this.#values.key), this.#selectors);
  }

  /** Explains a record that has this key and no fields. */
  explainKey(key: string): Explanation {
    const bytes = Buffer.from('{}\n');
    const spans = new Uint32Array(this.fields.length * 2);
    const ends = Uint32Array.of(bytes.length);
    return this.explain(
      { bytes, count: 1, ends, keys: [key], keyOf: Uint32Array.of(0), spans, levels: this.#levels },
      0,
    );
  }

  #decide(bound: readonly Selector[]): Decision {
    if (this.#decisions >= MAX_DECISIONS) {
      this.#root = newDecision();
      this.#decisions = 0;
    }
    let decision = this.#root;
    for (let index = 0; index < bound.length; index++) {
      const queue = bound[index];
      if (queue.passes === undefined || queue.passes(this.#values)) decision = this.#offer(decision, queue);
    }
    const { unrouted } = this.#selectors;
    return decision.unmatched && unrouted !== undefined ? this.#offer(decision, unrouted) : decision;
  }

  #offer(from: Decision, queue: Selector): Decision {
    const kept = queue.rate === 1 || (sampleHash(queue.by, this.#values) ?? Math.random()) < queue.rate;
    const step = queue.order * 2 + Number(kept);
    if (from.next[step] === undefined) {
      const queues = kept ? [...from.queues, queue.name] : from.queues;
      const sampledOut = kept ? from.sampledOut : [...from.sampledOut, queue.name];
      from.next[step] = newDecision(queues, sampledOut, queue === this.#selectors.unrouted);
      this.#decisions++;
    }
    return from.next[step];
  }
}

const toChoice = (key: string, { queues, unmatched, sampledOut }: Decision): Choice => ({
  key,
  queues,
  unmatched,
  sampledOut,
});
