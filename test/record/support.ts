// Readers with a config, and generators of JSON as text, so that repeated names, escapes and blanks all occur.
import fc from 'fast-check';
import { Ingest, type IngestSettings } from '../../src/ingest/index.js';
import { textOf } from '../../src/json/tokens.js';
import { RecordFacts } from '../../src/record/facts.js';
import { sourceOptions } from '../../src/sources/options.js';
import { recordingReporter } from '../support/index.js';

export const SEEDED = { seed: 20_260_304, numRuns: 1500 };

export function readerWith({
  source = {},
  ...settings
}: Partial<Omit<IngestSettings, 'source'>> & { source?: object } = {}) {
  const { messages, report } = recordingReporter();
  const ingest = new Ingest({
    key: {},
    levels: {},
    redact: [],
    fields: [],
    origin: 'input',
    ...settings,
    source: sourceOptions.parse(source),
    report,
  });
  const reader = { read: (bytes: Buffer, envelope?: object) => ingest.read({ bytes }, envelope) };
  function read(input: string | Buffer, envelope?: object) {
    const { bytes, ends, keys, keyOf } = reader.read(Buffer.from(input), envelope);
    return {
      lines: Array.from(ends, (end, index) => bytes.toString('utf8', ends[index - 1] ?? 0, end - 1)),
      keys: Array.from(keyOf, (index) => keys[index]),
    };
  }
  return { ingest, reader, read, messages };
}

export const lineOf = (record: unknown) =>
  `${typeof record === 'string' ? record : JSON.stringify(record)}\n`;

export const keyOf = (record: unknown, settings?: object) =>
  readerWith(settings).read(lineOf(record)).keys[0];

const escapeAll = (text: string) =>
  `"${text.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)}"`;

/** A string's JSON, now and then with every character escaped. */
const spelled = (texts: fc.Arbitrary<string>) =>
  fc.tuple(texts, fc.nat(4)).map(([text, pick]) => (pick === 0 ? escapeAll(text) : JSON.stringify(text)));

export const WORDS = ['', 'a', 'ab', 'b"\\', 'é日', '5', '500', 'true', 'a\nb', 'warn', 'x.y'];

/** One-line JSON objects whose fields, at every depth, have these names. */
export function objectTexts(names: string[]) {
  const blank = fc.constantFrom('', '', '', '', ' ', '\t ');
  const padded = (texts: fc.Arbitrary<string>) =>
    fc.tuple(blank, texts, blank).map((parts) => parts.join(''));
  return fc.letrec<{ value: string; object: string; array: string }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      spelled(fc.oneof(fc.constantFrom(...WORDS), fc.string({ unit: 'grapheme', maxLength: 12 }))),
      fc.constantFrom('0', '5', '-0.5', '40', '500', '5e2', '5.0', '1E+400', 'true', 'false', 'null'),
      tie('object'),
      tie('array'),
    ),
    array: fc.array(padded(tie('value')), { maxLength: 3 }).map((values) => `[${values}]`),
    object: fc
      .array(fc.tuple(padded(spelled(fc.constantFrom(...names))), padded(tie('value'))), { maxLength: 5 })
      .map((fields) => `{${fields.map((field) => field.join(':'))}}`),
  })).object;
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function parsesAsObject(text: string) {
  try {
    return isObject(JSON.parse(text));
  } catch {
    return false;
  }
}

/** What a sink learns of one record. */
export function factsOf(line: string) {
  const bytes = Buffer.from(line);
  const facts = new RecordFacts().read(bytes);
  const [time, message] = [facts.instant(), facts.messageSpan()];
  return {
    nanos: time && BigInt(time.seconds) * 10n ** 9n + BigInt(time.nanos),
    ms: time && time.seconds * 1000 + Math.floor(time.nanos / 1e6),
    level: facts.level(),
    message: message && textOf(bytes, message),
  };
}
