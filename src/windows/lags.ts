// Tells a source whose clock or time zone is wrong from one that brings a backlog. The records of both are old,
// but those of the first stay equally old as time passes.

const MAX_STREAMS = 10_000;
/** Two samples of a lag are at least this far apart on the clock. */
const SAMPLE_EVERY_MS = 2000;
/** They agree if they differ by less than this, which allows for times in whole seconds. */
const TOLERANCE_MS = 1500;

interface Lag {
  sample: number;
  sampledAt: number;
  /** The last on which two samples in a row agreed. */
  steady?: number;
}

export class Lags {
  readonly #byStream = new Map<string, Lag>();

  /** Takes the time of a stream's newest record, and gives the stream's steady lag, if it has had one. */
  note(stream: string, time: number, now: number): number | undefined {
    const lag = this.#byStream.get(stream);
    const sample = now - time;
    if (!lag) {
      if (this.#byStream.size >= MAX_STREAMS) this.#byStream.clear();
      this.#byStream.set(stream, { sample, sampledAt: now });
    } else if (now - lag.sampledAt >= SAMPLE_EVERY_MS) {
      if (Math.abs(sample - lag.sample) < TOLERANCE_MS) lag.steady = sample;
      lag.sample = sample;
      lag.sampledAt = now;
    }
    return lag?.steady;
  }
}
