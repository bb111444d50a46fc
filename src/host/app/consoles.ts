// An app's own console sinks: it prints its records itself, before the log call returns.
import type { Output } from '../../../sinks/console/direct.js';
import { createPrinter, printsAsIs } from '../../../sinks/console/printer.js';
import { appConsolesOf, type ConsoleConfig, onlyPrints, takesAllAsIs } from '../../config/consoles.js';
import type { RecordBatch } from '../../delivery/batch.js';
import { presenter } from '../../delivery/edits.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { DiscardedKeys } from '../../pipeline/discarded-keys.js';
import { keyWordNames } from '../../record/key.js';
import type { Reporter } from '../../support/reporter.js';
import { SummaryTimer } from '../../windows/summary-timer.js';
import { consoleOutput } from './descriptors.js';
import type { AppRouter, Origin, Routed } from './router.js';

interface Console {
  output: Output;
  printsAsIs: boolean;
  print(batch: RecordBatch): void;
}

interface Queue {
  name: string;
  consoles: Console[];
  /** The consoles that get the next batch. */
  next(): Console[];
}

export class AppConsoles {
  /** See `Receipt.printed`. */
  readonly bindings: string[] = [];
  /** Whether the records go nowhere else, so that no spool is needed. */
  readonly areAllSinks: boolean;
  readonly #queues: Queue[] = [];
  /** Set where routing could neither change a line nor keep it from this output, and so is left out. */
  readonly #takesAll: Output | undefined;
  readonly #discarded: DiscardedKeys | undefined;
  #timer: SummaryTimer | undefined;

  /** Undefined for a config that has none. */
  static of(router: AppRouter, drainMs: number, report: Reporter): AppConsoles | undefined {
    const consoles = new AppConsoles(router, drainMs, report);
    return consoles.#queues.length > 0 ? consoles : undefined;
  }

  private constructor(
    private readonly router: AppRouter,
    private readonly drainMs: number,
    report: Reporter,
  ) {
    const { config } = router;
    this.areAllSinks = onlyPrints(config);
    // Otherwise the spool's owner names them.
    this.#discarded = this.areAllSinks && !config.unrouted ? new DiscardedKeys(report) : undefined;
    for (const [name, queue] of Object.entries(config.queues)) {
      const consoles = appConsolesOf(queue).map(([, options]) => this.#open(options));
      if (consoles.length === 0) continue;
      let turn = 0;
      const one = (): Console[] => {
        const open = consoles.filter(({ output }) => !output.closed);
        const index = queue.delivery === 'shared' ? turn++ % open.length : 0;
        return open.slice(index, index + 1);
      };
      this.#queues.push({ name, consoles, next: queue.delivery === 'each' ? () => consoles : one });
      this.bindings.push(...(name === config.unrouted ? ['#'] : queue.bindings));
    }
    const [only, another] = this.#queues.flatMap(({ consoles }) => consoles);
    if (only?.printsAsIs && !another && takesAllAsIs(config, config.queues[this.#queues[0].name]))
      this.#takesAll = only.output;
  }

  /** Takes whole lines of JSON. */
  write(lines: string | Buffer, origin: Origin): void {
    if (this.#takesAll) this.#takesAll.write(lines);
    else this.print(this.router.route(lines, origin));
  }

  /** Takes what the router last routed. */
  print(routed: Routed): void {
    for (const { name, next } of this.#queues) {
      const batch = this.router.batchFor(name, routed);
      if (batch) for (const each of next()) each.print(batch);
    }
    if (this.router.windows) this.#setTimer();
    if (!this.#discarded) return;
    for (const { key, unmatched } of routed.choices) if (unmatched) this.#discarded.add(key);
  }

  /** Prints the summaries of alerts that are due by then; by default, all. */
  printSummaries(now = Infinity): void {
    if (!this.router.windows) return;
    for (const [queue, batch] of this.router.summaries(now))
      for (const each of this.#queues.find(({ name }) => name === queue)?.next() ?? []) each.print(batch);
    this.#setTimer();
  }

  /** Gives its counts to the consoles of a new config. */
  handOver(next: AppConsoles | undefined): void {
    const { windows } = this.router;
    if (!windows) return;
    next?.router.useWindows(windows);
    if (next) next.printSummaries(Date.now());
    else this.printSummaries();
    this.#timer?.cancel();
  }

  /** Waits for readers that had stopped. Rejects if one has not taken all, or is gone and nothing else keeps records. */
  async settle(): Promise<void> {
    const outputs = new Set(this.#queues.flatMap(({ consoles }) => consoles.map(({ output }) => output)));
    await Promise.all(Array.from(outputs, (output) => output.settle?.()));
    if (this.areAllSinks && [...outputs].some(({ closed }) => closed))
      throw new Error('the console was closed');
  }

  #setTimer(): void {
    this.#timer ??= new SummaryTimer(() => this.printSummaries(Date.now()));
    this.#timer.set(this.router.windows?.nextDueAt ?? Infinity);
  }

  #open(options: ConsoleConfig): Console {
    const { key, levels } = this.router.config;
    const output = consoleOutput(options.stream, this.drainMs);
    const format = createPrinter({
      ...options,
      terminal: output.terminal,
      keyWords: keyWordNames(key),
      levels,
    });
    const present = presenter((batch) => batch, options);
    const presented = new ByteWriter(0);
    return {
      output,
      printsAsIs: printsAsIs(options.format, output.terminal) && !options.includeKey && !options.includeId,
      print: (batch) => output.write(format(present(batch, presented))),
    };
  }
}
