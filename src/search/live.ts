// A query on records as they arrive. It runs on the pipeline's thread, so one that is slow is ended.
import type { Records } from '../record/records.js';
import { cpuMs } from '../support/time-limit.js';
import { Filter } from './filter.js';
import { type Query, QueryError, TOO_SLOW } from './query.js';
import type { LevelOptions } from './record-reader.js';

/** For one batch, and for all batches together beyond what they are allowed. */
const PATIENCE_MS = 150;
const MAX_OVERRUN_MS = 500;
/** Far more than a filter needs, unless an expression backtracks. */
const ALLOWED = { msPerBatch: 2, bytesPerMs: 10_000 };

/** Gives the indexes of a batch's matches, or throws `QueryError`. */
export function liveFilter(query: Query, config: LevelOptions): (records: Records) => Uint32Array {
  const filter = new Filter(query, config, PATIENCE_MS);
  let overrunMs = 0;
  return (records) => {
    const [wall, cpu] = [performance.now(), cpuMs()];
    const chosen = filter.select({ ...records, acceptedAt: Date.now });
    // The clock runs on while the process is starved, and the processor's time is that of all threads.
    const usedMs = Math.min(performance.now() - wall, cpuMs() - cpu);
    overrunMs = Math.max(
      0,
      overrunMs + usedMs - ALLOWED.msPerBatch - records.bytes.length / ALLOWED.bytesPerMs,
    );
    if (overrunMs > MAX_OVERRUN_MS) throw new QueryError(TOO_SLOW);
    return chosen;
  };
}
