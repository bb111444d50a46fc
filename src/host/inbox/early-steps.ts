// Runs the config's steps, up to the last that hides something, on lines that are bound for an inbox.
// The spool's owner runs the rest, so each step acts once and in its turn.
import type { Config } from '../../config/schema.js';
import { Ingest } from '../../ingest/index.js';
import type { Envelope } from '../../ingest/input.js';
import type { StepOptions } from '../../ingest/steps/options.js';
import { nameOf, STEP_TYPES } from '../../ingest/steps/types.js';
import { endOfLine } from '../../json/tokens.js';
import { PLAIN_KEYING } from '../../record/keying.js';
import type { Records } from '../../record/records.js';
import { type Header, keyedLine, splitKeys } from '../../spool/inbox/files.js';
import { noteLine, type StepNote } from '../../spool/inbox/step-notes.js';
import { Reporter } from '../../support/reporter.js';

export const earlySteps = ({ steps }: Config): StepOptions[] =>
  steps.slice(0, steps.findLastIndex((step) => STEP_TYPES[nameOf(step)].hides) + 1);

export class EarlySteps {
  readonly #messages: string[] = [];
  readonly #report = new Reporter((line) => this.#messages.push(line.replace(/^topiclog: |\n$/g, '')));
  /** Undefined while it is at work, since a module may log, and so come back here. */
  #idle: Ingest | undefined;

  constructor(
    private readonly config: Config,
    private readonly header: Pick<Header, 'levels' | 'system'>,
  ) {}

  /** Takes whole lines, keyed or not. The result lasts until the next call. */
  apply(lines: Buffer): Buffer {
    const ingest = this.#idle ?? this.#newIngest();
    this.#idle = undefined;
    const note: StepNote = { dropped: 0, failed: 0, deadLetters: [], messages: [] };
    const { bytes, keys } = splitKeys(lines);
    const stepped = keys
      ? this.#readKeyed(ingest, bytes, keys, note)
      : this.#read(ingest, bytes, undefined, note).bytes;
    this.#idle = ingest;
    note.messages = this.#messages.splice(0);
    if (note.dropped + note.failed + note.messages.length === 0) return stepped;
    return Buffer.concat([stepped, Buffer.from(noteLine(note))]);
  }

  /** Lines with keys and lines without are read apart, since a record does not show whether its key was given. */
  #readKeyed(ingest: Ingest, bytes: Buffer, keys: readonly (string | undefined)[], note: StepNote): Buffer {
    let lines = '';
    for (let first = 0, start = 0; first < keys.length; ) {
      const isKeyed = keys[first] !== undefined;
      let [next, end] = [first, start];
      for (; next < keys.length && (keys[next] !== undefined) === isKeyed; next++)
        end = endOfLine(bytes, end) + 1;
      const records = this.#read(ingest, bytes.subarray(start, end), keys.slice(first, next), note);
      for (let index = 0; index < records.count; index++) {
        const json = records.bytes.toString('utf8', records.ends[index - 1] ?? 0, records.ends[index] - 1);
        lines += isKeyed ? keyedLine(records.keys[records.keyOf[index]], json) : `${json}\n`;
      }
      [first, start] = [next, end];
    }
    return Buffer.from(lines);
  }

  #read(ingest: Ingest, bytes: Buffer, key: Envelope['key'], note: StepNote): Records {
    const { dropped, failed } = ingest.counts;
    const records = ingest.read({ bytes }, { key });
    note.dropped += ingest.counts.dropped - dropped;
    note.failed += ingest.counts.failed - failed;
    for (const letter of ingest.deadLetters) note.deadLetters.push(letter);
    return records;
  }

  #newIngest(): Ingest {
    const { config, header } = this;
    const source = { ...PLAIN_KEYING, levels: header.levels, system: header.system };
    return new Ingest({
      ...config,
      steps: earlySteps(config),
      source,
      origin: 'an app',
      fields: [],
      report: this.#report,
    });
  }
}
