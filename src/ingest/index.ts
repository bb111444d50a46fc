// The one place where input becomes records: decode, add fields, redact, steps, key. Every source's input comes
// through here, and so does the text that `route`, `tests:` and the console's tester are given.
// Each stage takes lines and gives lines, the same buffer if it changed nothing: plain JSON is never copied.
import { isUtf8 } from 'node:buffer';
import { OPEN_BRACE } from '../json/ascii.js';
import { Levels } from '../record/levels.js';
import type { KeyingOptions, KeyOption } from '../record/options.js';
import { DAY_MS, fillPlaceholders } from '../record/placeholders.js';
import type { Records } from '../record/records.js';
import { decode } from '../support/encoding.js';
import type { Incident } from '../support/incident.js';
import type { Reporter } from '../support/reporter.js';
import { Concealer } from './concealer.js';
import { newSourceCounts, type SourceCounts } from './counts.js';
import type { FormatOption } from './decode/format.js';
import { Decoder, notEncodedIn } from './decode/index.js';
import type { Advise, Envelope, Input, Oversized } from './input.js';
import { KeyReader } from './key-reader.js';
import { PathFields } from './path-fields.js';
import { Redactor } from './redact/redactor.js';
import { AddFields } from './steps/add-fields.js';
import { type DeadLetter, placeSteps, Steps } from './steps/index.js';
import type { StepOptions } from './steps/options.js';
import type { Trace } from './steps/trace.js';
import { TimeSetter } from './time-setter.js';

/** The options of a source that act here. A change to them needs no restart of the source. */
export type IngestOptions = KeyingOptions & {
  format?: FormatOption;
  pathFields?: readonly string[];
  steps?: readonly StepOptions[];
  /** For an inbox: see `Header.steps`. */
  stepsDone?: readonly string[];
};

export interface IngestSettings {
  /** The config's. */
  key: KeyOption;
  levels: Readonly<Record<string, number>>;
  redact: readonly string[];
  steps?: readonly StepOptions[];
  /** So many of those have acted on the input already. */
  skipSteps?: number;
  baseDir?: string;
  source: IngestOptions;
  /** What advice calls the input when it comes from no file. */
  origin: string;
  /** The fields whose values the router needs. */
  fields: readonly string[];
  /** Whether to note each record's own time, for windows and for the index of retained records. */
  notesTimes?: boolean;
  report: Reporter;
  /** The source's, which are added to. */
  counts?: SourceCounts;
  stepFailures?: Incident;
  trace?: Trace;
}

const today = (): number => Math.floor(Date.now() / DAY_MS);

export class Ingest {
  readonly counts: SourceCounts;
  /** The records of the last `read` on which a step failed that was to hide something. */
  deadLetters: readonly DeadLetter[] = [];

  readonly #decoder: Decoder;
  readonly #times: TimeSetter;
  readonly #pathFields: PathFields | undefined;
  readonly #addFields: AddFields;
  readonly #redactor: Redactor;
  readonly #steps: Steps | undefined;
  readonly #keys: KeyReader;
  readonly #routesByFields: boolean;
  readonly #advise: Advise;
  #concealer: Concealer | undefined;
  /** What the placeholders were last filled from. */
  #file: string | undefined;
  #log: Envelope['log'];
  #day = 0;
  /** The last input was not all JSON lines, so the next is unlikely to be. */
  #expectsText = false;

  constructor(private readonly settings: IngestSettings) {
    const { key, levels: configLevels, redact, source, origin, fields, report, baseDir = '.' } = settings;
    const levels = new Levels({ ...configLevels, ...source.levels });
    const advise: Advise = (topic, message) => {
      const subject = this.#file ?? origin;
      report.advise(topic, subject, `${subject}: ${message}`);
    };
    const holdsSecret = (bytes: Buffer): boolean => this.#redactor.redact(bytes) !== bytes;
    const steps = [
      ...placeSteps('its ', source.steps),
      ...placeSteps('', settings.steps).slice(settings.skipSteps),
    ];
    this.counts = settings.counts ?? newSourceCounts();
    this.#advise = advise;
    this.#redactor = new Redactor(redact);
    this.#times = new TimeSetter(source.time, advise);
    this.#pathFields = source.pathFields?.length ? new PathFields(source.pathFields, baseDir) : undefined;
    this.#addFields = new AddFields(source.addFields);
    this.#steps =
      steps.length > 0
        ? new Steps({ ...settings, steps, levels, baseDir, mayDrop: true, advise })
        : undefined;
    this.#keys = new KeyReader({ key, source, levels, fields, notesTimes: settings.notesTimes, advise });
    this.#routesByFields = fields.length > 0;
    this.#decoder = new Decoder({
      format: source.format,
      time: source.time,
      levels,
      holdsSecret,
      advise,
      counts: this.counts,
    });
    this.#setFile(undefined);
  }

  /** The records last until the next call. */
  read(input: Input, { key, file, log, fallbackMs }: Envelope = {}): Records {
    const isSameLog = log?.path === this.#log?.path && log?.target === this.#log?.target;
    if (file !== this.#file || !isSameLog || today() !== this.#day) this.#setFile(file, log);
    // Keying checks each line anyway, so input that may need no decoding is spared a scan of its own.
    if (!this.#expectsText && !input.messages?.length && input.bytes[0] === OPEN_BRACE) {
      if (!isUtf8(input.bytes)) this.#advise('encoding', notEncodedIn('utf-8'));
      const records = this.#readLines(input.bytes, key);
      if (records) return records;
    }
    const blanks = typeof key === 'object' ? new Set<number>() : undefined;
    const lines = this.#decoder.decode(input, this.#keys.builder.defaultLevel, blanks, fallbackMs);
    this.#expectsText = lines !== input.bytes;
    const keys = typeof key === 'object' ? key.filter((_, index) => !blanks?.has(index)) : key;
    const records = this.#readLines(lines, keys);
    if (!records) throw new Error('decoding gave a line that is no record');
    return records;
  }

  /** The dead letter for an oversized message, with its newline. */
  deadLetterOf({ head, encoding = 'utf-8' }: Oversized): Buffer {
    const { redact, source, steps = [] } = this.settings;
    this.#concealer ??= new Concealer(redact, [...(source.steps ?? []), ...steps]);
    return this.#concealer.head(decode(head, encoding));
  }

  /** All that follows decoding. Undefined, with nothing counted, if some line is no record. */
  #readLines(decoded: Buffer, key: Envelope['key']): Records | undefined {
    const added = this.#addFields.apply(this.#times.apply(decoded));
    const lines = this.#redactor.redact(this.#pathFields?.apply(added) ?? added);
    if (!this.#steps) return this.#count(this.#keys.read(lines, key));
    const stepped = this.#steps.apply(lines, key);
    if (!stepped) return undefined;
    this.deadLetters = stepped.deadLetters;
    this.counts.received += stepped.dropped + stepped.deadLetters.length;
    this.counts.dropped += stepped.dropped;
    this.counts.failed += stepped.failed;
    this.settings.stepFailures?.note(stepped.failed, stepped.failure);
    return this.#count(
      (!this.#routesByFields && stepped.records) || this.#keys.read(stepped.lines, stepped.key),
    );
  }

  #count(records: Records | undefined): Records | undefined {
    this.counts.received += records?.count ?? 0;
    return records;
  }

  #setFile(file: string | undefined, log?: Envelope['log']): void {
    const fill = (template: string): string =>
      fillPlaceholders(template, file, (name) => this.#pathFields?.placeholder(name));
    this.#file = file;
    this.#log = log;
    const paths = [log?.path, file, log?.target].filter((path) => path !== undefined);
    if (this.#pathFields?.setPaths(paths) === false && file !== undefined)
      this.#advise(
        'pathFields',
        'its path does not match "pathFields", so its records get none of those fields',
      );
    this.#day = today();
    this.#keys.builder.setDefaults(fill);
    this.#steps?.setFile(file, fill);
    this.#addFields.fill(fill);
  }
}
