// The record that a queue's sinks get in place of many.
// Invariant: all that it says of its records comes from the sample after the queue's `redact` and steps.
import { type QueueEdits, queueSteps } from '../delivery/edits.js';
import type { Edits } from '../ingest/hiding.js';
import { Redactor } from '../ingest/redact/redactor.js';
import { QUOTE } from '../json/ascii.js';
import { Editor } from '../json/editor.js';
import { isScalar, type Span, skipString, textOf, viewOf } from '../json/tokens.js';
import { RecordFacts } from '../record/facts.js';
import type { Reporter } from '../support/reporter.js';
import { formatCount, formatDuration, KiB } from '../support/units.js';
import type { Run } from './sliding-count.js';
import type { GroupField, Subject } from './subject.js';

const MAX_SAMPLE_BYTES = 16 * KiB;
/** How much is left of a string in a sample that is too large, and of a value in `msg`. */
const MAX_CHARACTERS = { string: 2000, message: 300, value: 100 };
const OWN_FIELDS = new Set(['time', 'level', 'msg', 'count', 'first', 'last', 'summary', 'sample']);

/** One record, as an alert will show it. It is stored with a pending summary. */
export interface Sample {
  key: string;
  level: string;
  /** Each field of the group, with its value if that is not in `json`. */
  fields: [name: string, word: string | null][];
  json: string;
  /** It was too large to keep whole, and could not be cut before its secrets were hidden. */
  isEdited?: true;
}

/** The records that an alert stands for. */
export interface Tally extends Run {
  count: number;
  /** `others` is the summary of the groups that had no room for their own. */
  kind: 'alert' | 'summary' | 'others';
}

const cut = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

const firstLine = (text: string, length: number): string =>
  cut(text.trimStart().split(/[\r\n]/, 1)[0], length);

/** A record's text, spelled as a key would spell its values. */
const asInKey = (json: string): string =>
  json.replace(/\\(?:u[\da-f]{4}|.)/gi, (sequence) => JSON.parse(`"${sequence}"`)).replaceAll('.', '_');

/** All else stays as it was written, so that large numbers keep their digits. */
function withShortStrings(json: string): string {
  const bytes = Buffer.from(json);
  const view = viewOf(bytes);
  const editor = new Editor().begin(bytes);
  for (let start = bytes.indexOf(QUOTE), end = 0; start !== -1; start = bytes.indexOf(QUOTE, end)) {
    end = skipString(bytes, view, start);
    if (end - start <= MAX_CHARACTERS.string) continue;
    editor
      .replace(start, end)
      .text(JSON.stringify(cut(textOf(bytes, { start, end }), MAX_CHARACTERS.string)));
  }
  return editor.finish().toString();
}

type Edit = (line: Buffer, key: string) => Buffer;

/** Undefined for edits that change nothing. */
function editOf(edits: QueueEdits, report: Reporter): Edit | undefined {
  const steps = queueSteps(edits, report);
  if (steps) return (line, key) => steps(line, [key]).lines;
  const redactor = new Redactor(edits.redact);
  return edits.redact.length > 0 ? (line) => redactor.redact(line) : undefined;
}

function applied(edit: Edit, sample: Sample): Sample {
  // A record on which a step failed that was to hide something gives no line.
  const json = String(edit(Buffer.from(`${sample.json}\n`), sample.key)).trim() || '{}';
  // A word of the key may have come from a field that is hidden now.
  const isHidden = (word: string): boolean =>
    asInKey(sample.json).includes(word) && !asInKey(json).includes(word);
  const fields = sample.fields.map(([name, word]): Sample['fields'][0] => [
    name,
    word && name !== 'level' && isHidden(word) ? null : word,
  ]);
  return { ...sample, fields, json };
}

export class AlertWriter {
  readonly #edit: Edit | undefined;
  /** A summary's sample may have come in before the config hid a value. */
  readonly #hide: Edit | undefined;
  /** By the names of a group's fields. A summary may be from before a change of `by`. */
  readonly #facts = new Map<string, RecordFacts>();
  readonly #renames: [from: string, to: string][];

  constructor(edits: QueueEdits, hiddenAtIntake: Edits, report: Reporter) {
    this.#renames = edits.steps.flatMap(({ rename = {} }) => Object.entries(rename));
    this.#edit = editOf(edits, report);
    this.#hide = editOf({ ...edits, ...hiddenAtIntake }, report);
  }

  /** Where it can, it leaves the edits to `write`, so that a summary hides what the config hides by then. */
  sampleOf(subject: Subject, by: readonly GroupField[]): Sample {
    const { key, level, line } = subject;
    const fields = by.map((field): Sample['fields'][0] => [field.name, subject.wordFor(field) ?? null]);
    const sample = { key, level, fields, json: line.toString('utf8', 0, line.length - 1) };
    return line.length > MAX_SAMPLE_BYTES ? this.#shortened(this.#edited(sample)) : sample;
  }

  /** With its newline. */
  write(stored: Sample, { count, first, last, kind }: Tally): string {
    const given = this.#hide && kind !== 'alert' ? applied(this.#hide, stored) : stored;
    const sample = given.isEdited ? given : this.#edited(given);
    const { values, message: edited } = this.#read(sample);
    // The steps act on the alert too, so what they have put around the message would be there twice.
    const original = sample === given ? '' : this.#read(given).message;
    const message = original && edited.includes(original) ? original : edited;
    const group = kind === 'others' ? [] : values;
    const msg = [
      formatCount(count, kind === 'alert' ? 'record' : 'more record'),
      last - first >= 1000 ? ` in ${formatDuration(last - first)}` : '',
      kind === 'others' ? ' from other groups' : describeGroup(group, message),
      message ? `: ${firstLine(message, MAX_CHARACTERS.message)}` : '',
    ].join('');
    const from = new Date(first).toISOString();
    const to = last === first ? from : new Date(last).toISOString();
    const summary = kind === 'alert' ? undefined : true;
    const own = { time: to, level: sample.level || undefined, msg, count, first: from, last: to, summary };
    const fields = group.filter(([name]) => !OWN_FIELDS.has(name)).map(asField);
    return `${[JSON.stringify(own).slice(0, -1), ...fields, `"sample":${sample.json}`]}}\n`;
  }

  #edited(sample: Sample): Sample {
    return this.#edit ? { ...applied(this.#edit, sample), isEdited: true } : sample;
  }

  #shortened(sample: Sample): Sample {
    if (Buffer.byteLength(sample.json) <= MAX_SAMPLE_BYTES) return sample;
    const short = { ...sample, json: withShortStrings(sample.json) };
    if (Buffer.byteLength(short.json) <= MAX_SAMPLE_BYTES) return short;
    const { values, message } = this.#read(short);
    const kept = values.filter(([name, json]) => name !== 'msg' && json.length <= 2 * MAX_CHARACTERS.string);
    return { ...sample, json: `{${[...kept, ['msg', JSON.stringify(message)] as const].map(asField)}}` };
  }

  /** The JSON of each field that the group has, and the sample's message. A field may have been renamed since. */
  #read({ fields, json }: Sample): { values: [string, string][]; message: string } {
    const names = [...fields.map(([name]) => name), 'msg'];
    const facts = this.#factsOf(names);
    const bytes = Buffer.from(json);
    facts.read(bytes);
    const spanAt = (index: number): Span | undefined => facts.span(names.length + index) ?? facts.span(index);
    const values = fields.flatMap(([name, word], index): [string, string][] => {
      if (word !== null) return [[name, JSON.stringify(word)]];
      const span = spanAt(index);
      return span ? [[name, bytes.toString('utf8', span.start, span.end)]] : [];
    });
    const span = facts.messageSpan() ?? spanAt(fields.length);
    return { values, message: span && isScalar(bytes, span) ? textOf(bytes, span) : '' };
  }

  /** It finds these fields, and then the same under the names that the queue's steps give them. */
  #factsOf(names: readonly string[]): RecordFacts {
    let facts = this.#facts.get(String(names));
    if (!facts) {
      facts = new RecordFacts({
        fields: [...names, ...names.map((name) => this.#renames.reduce(renamed, name))],
      });
      this.#facts.set(String(names), facts);
    }
    return facts;
  }
}

const renamed = (name: string, [from, to]: [string, string]): string =>
  `${name}.`.startsWith(`${from}.`) ? to + name.slice(from.length) : name;

const asField = ([name, json]: readonly [string, string]): string => `${JSON.stringify(name)}:${json}`;

/** Such as " from shop (status 502, region eu)". A field that holds the message is not said twice. */
function describeGroup(group: readonly [string, string][], message: string): string {
  const texts = group
    .map(([name, json]) => [name, json.startsWith('"') ? JSON.parse(json) : json])
    .filter(([, text]) => text !== message)
    .map(([name, text]) => [name, firstLine(text, MAX_CHARACTERS.value)]);
  const system = texts.find(([name]) => name === 'system');
  const others = texts.filter((each) => each !== system).map((each) => each.join(' '));
  return (system ? ` from ${system[1]}` : '') + (others.length > 0 ? ` (${others.join(', ')})` : '');
}
