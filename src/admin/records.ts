// Records for the page: the live tail and the dead letters, both in bounded amounts.

import { textOf } from '../json/tokens.js';
import { forEachField } from '../json/top-fields.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import type { Sighting } from '../pipeline/subscription.js';
import { RecordFacts } from '../record/facts.js';
import { Levels } from '../record/levels.js';
import { liveFilter } from '../search/live.js';
import type { Query } from '../search/query.js';
import { warningsOf } from '../search/warnings.js';
import { describeError } from '../support/text.js';
import { KiB, MiB } from '../support/units.js';
import { sleep, within } from '../support/wait.js';
import { type Calls, HEARTBEAT_MS, type ShownRecord, TAIL_RECORDS, type TailUpdate } from './protocol.js';

const MAX_SHOWN_LENGTH = 16 * KiB;
const MAX_REST_LENGTH = 200;
const MAX_DEAD_LETTERS = 200;
/** With the pause, this bounds what a tail costs the pipeline. It is still far more than anyone can read. */
const TAIL_HELD_BYTES = MiB;
const TAIL_PAUSE_MS = 250;

/** A slice that is not copied keeps the whole text in memory. */
const cut = (text: string): string =>
  text.length > MAX_SHOWN_LENGTH ? `${structuredClone(text.slice(0, MAX_SHOWN_LENGTH))}…` : text;

/** The key's second word. A key that was given outright need not name a level, and then the record's own counts. */
function levelOf(key: string, bytes: Buffer, facts: RecordFacts, levels: Levels): string | undefined {
  const word = key.split('.', 2).at(1);
  const own = facts.levelSpan();
  return levels.known(word ?? '') ?? (own && levels.name(textOf(bytes, own))) ?? facts.level() ?? word;
}

export function show({ key, line, levels = new Levels() }: Sighting, facts: RecordFacts): ShownRecord {
  const bytes = Buffer.from(`${line}\n`);
  const message = facts.read(bytes).messageSpan();
  const shownApart = [message, facts.levelSpan(), facts.timeSpan()].map((span) => span?.start);
  let rest = '';
  forEachField(bytes, 0, (name, start, end) => {
    if (rest.length >= MAX_REST_LENGTH || shownApart.includes(start)) return;
    rest += ` ${name}=${bytes.toString('utf8', start, Math.min(end, start + MAX_REST_LENGTH))}`;
  });
  return {
    key,
    line: cut(line.trim()),
    rest: rest.slice(1, MAX_REST_LENGTH),
    level: levelOf(key, bytes, facts, levels),
    message: message && cut(textOf(bytes, message)),
  };
}

/** The first update is empty, and says that the patterns are bound. */
export async function* tail(
  pipeline: Pipeline,
  query: Query,
  signal: AbortSignal,
): AsyncGenerator<TailUpdate> {
  const facts = new RecordFacts({ levels: pipeline.config.levels });
  const subscription = pipeline.subscribe(query.patterns, TAIL_HELD_BYTES, TAIL_RECORDS);
  if (query.where || query.grep) subscription.filteredBy(liveFilter(query, pipeline.config));
  const sightings = subscription[Symbol.asyncIterator]();
  const nothing = (): TailUpdate => ({ at: Date.now(), records: [], skipped: 0 });
  signal.addEventListener('abort', () => subscription.close());
  try {
    yield { ...nothing(), warnings: warningsOf(query, pipeline.config) };
    while (!signal.aborted) {
      const next = sightings.next();
      while (!(await within(HEARTBEAT_MS, next))) yield nothing();
      const { done, value } = await next;
      if (done) return;
      yield { ...value, at: Date.now(), records: value.records.map((record) => show(record, facts)) };
      await sleep(TAIL_PAUSE_MS, signal);
    }
  } catch (error) {
    yield { ...nothing(), error: describeError(error) };
  } finally {
    subscription.close();
  }
}

export async function oldestDeadLetters(
  pipeline: Pipeline,
  sink: string,
): Promise<Calls['deadLetters']['answer']> {
  const facts = new RecordFacts({ levels: pipeline.config.levels });
  // A dead letter does not say which source it came from.
  const { sources, levels: common } = pipeline.config;
  const levels = new Levels(Object.assign({}, ...Object.values(sources).map((each) => each.levels), common));
  const shown: Calls['deadLetters']['answer'] = [];
  for await (const letters of pipeline.backlogs.deadLetters(sink)) {
    for (const letter of letters) {
      if (shown.push({ ...letter, ...show({ ...letter, levels }, facts) }) === MAX_DEAD_LETTERS) return shown;
    }
  }
  return shown;
}
