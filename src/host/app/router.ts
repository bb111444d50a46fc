// Routes an app's records inside the app, at once and with no spool, by the code that the spool's owner uses.
import type { Config } from '../../config/schema.js';
import { outgoingEdits } from '../../delivery/alert-edits.js';
import { RecordBatch } from '../../delivery/batch.js';
import { type Edit, queueEditor } from '../../delivery/edits.js';
import { Router, type Routing } from '../../exchange/router.js';
import { windowOptionsOf } from '../../exchange/windowed.js';
import { Ingest } from '../../ingest/index.js';
import type { StepContext } from '../../ingest/steps/step.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { PLAIN_KEYING } from '../../record/keying.js';
import type { Records } from '../../record/records.js';
import { newWriterName } from '../../spool/inbox/files.js';
import { mapValues } from '../../support/data.js';
import type { Reporter } from '../../support/reporter.js';
import { alertRecords } from '../../windows/alert-records.js';
import { type Alert, Windows } from '../../windows/index.js';
import type { LevelValues } from './custom-levels.js';

const MAX_SYSTEMS = 256;
const OWN_RECORDS = { stream: '', printed: false };

/** It borrows its buffers, which last until the next `route`. */
export interface Routed extends Omit<Routing, 'undecided'> {
  records: Records;
}

/** What the app knows of some lines, besides their bytes. */
export interface Origin {
  /** Their key, if it was given outright. */
  key?: string;
  /** See `AppKeying.system`. */
  system?: string;
}

export class AppRouter {
  /** The app's own counts, from the first record that a queue with such options gets. */
  windows: Windows | undefined;
  readonly #windowedQueues: ReadonlySet<string>;
  readonly #router: Router;
  /** Ingest and the queues hand these on to their steps. */
  readonly #settings: Config & Pick<StepContext, 'inLogCall'>;
  readonly #edits: Record<string, Edit>;
  readonly #ingests = new Map<string | undefined, Ingest>();
  /** Stands for the spool's id in the records' ids. */
  readonly #name = newWriterName();
  readonly #encoded = new ByteWriter(0);
  #levels: LevelValues = {};
  #nextSequence = 0;
  #lastCount = 0;

  constructor(
    readonly config: Config,
    private readonly report: Reporter,
  ) {
    this.#router = new Router(config);
    this.#settings = { ...config, inLogCall: true };
    this.#windowedQueues = new Set(
      Object.keys(config.queues).filter((queue) => windowOptionsOf(config.queues[queue]).length > 0),
    );
    this.#edits = mapValues(config.queues, (options, queue) =>
      queueEditor({ ...outgoingEdits(options), queue, top: this.#settings }, report),
    );
  }

  /** Later lines are keyed by these levels, besides the config's. */
  useLevels(levels: LevelValues): void {
    this.#levels = levels;
    this.#ingests.clear();
  }

  /** Goes on with the counts of an earlier config. */
  useWindows(windows: Windows): Windows {
    windows.follow(this.#settings, this.#router.fields);
    this.windows = windows;
    return windows;
  }

  /** Takes whole lines, of JSON or text. */
  route(lines: string | Buffer, { system, key }: Origin = {}): Routed {
    const bytes = typeof lines === 'string' ? this.#encode(lines) : lines;
    const records = this.#ingestFor(system).read({ bytes }, { key });
    const { choices, choiceOf } = this.#router.route(records);
    this.#nextSequence += this.#lastCount;
    this.#lastCount = records.count;
    return { records, choices, choiceOf };
  }

  /** What the sinks of a queue get of the records last routed, if anything. It counts them, so ask once. */
  batchFor(queue: string, { records, choices, choiceOf }: Routed): RecordBatch | undefined {
    if (!choices.some(({ queues }) => queues.includes(queue))) return undefined;
    const { bytes, count, ends } = records;
    const windows = this.#windowedQueues.has(queue)
      ? (this.windows ?? this.useWindows(new Windows(this.report)))
      : undefined;
    const stages = windows?.queues.get(queue) ?? [];
    windows?.load(records, OWN_RECORDS);
    const [offsets, sequences, keys, times, taken] = [[0], [0], [''], [0], [0]];
    const now = Date.now();
    let takenCount = 0;
    for (let index = 0; index < count; index++) {
      const { key, queues } = choices[choiceOf[index]];
      if (queues.includes(queue) && (!windows || windows.judge(stages, index) === 'kept'))
        taken[takenCount++] = index;
      offsets[index + 1] = ends[index];
      sequences[index] = this.#nextSequence + index;
      keys[index] = key;
      times[index] = now;
    }
    if (takenCount === 0) return windows && this.#batchOf(queue, windows.takeAlerts());
    const columns = { spoolId: this.#name, bytes, offsets, sequences, keys, times };
    const all = new RecordBatch(columns, 0, count);
    const batch = this.#edits[queue](takenCount === count ? all : all.copy(taken));
    return batch.count > 0 ? batch : undefined;
  }

  /** What each queue's sinks get of the summaries that are due by then; with Infinity, of all. */
  summaries(now: number): [queue: string, RecordBatch][] {
    this.windows?.sendDue(now);
    const alerts = this.windows?.takeAlerts() ?? [];
    return [...new Set(alerts.map(({ queue }) => queue))].flatMap((queue) => {
      const batch = this.#batchOf(
        queue,
        alerts.filter((alert) => alert.queue === queue),
      );
      return batch ? [[queue, batch]] : [];
    });
  }

  #batchOf(queue: string, alerts: readonly Alert[]): RecordBatch | undefined {
    if (alerts.length === 0) return undefined;
    const { bytes, count, ends, keys } = alertRecords(alerts);
    const sequences = alerts.map(() => this.#nextSequence + this.#lastCount++);
    const times = alerts.map(() => Date.now());
    const columns = { spoolId: this.#name, bytes, offsets: [0, ...ends], sequences, keys, times };
    const batch = this.#edits[queue](new RecordBatch(columns, 0, count));
    return batch.count > 0 ? batch : undefined;
  }

  #encode(lines: string): Buffer {
    this.#encoded.clear();
    this.#encoded.text(lines);
    return this.#encoded.written();
  }

  #ingestFor(system: string | undefined): Ingest {
    let ingest = this.#ingests.get(system);
    if (!ingest) {
      const { report } = this;
      const source = { ...PLAIN_KEYING, levels: this.#levels, system };
      ingest = new Ingest({
        ...this.#settings,
        source,
        origin: 'this app',
        fields: this.#router.fields,
        notesTimes: this.#windowedQueues.size > 0,
        report,
      });
      if (this.#ingests.size >= MAX_SYSTEMS) this.#ingests.clear();
      this.#ingests.set(system, ingest);
    }
    return ingest;
  }
}
