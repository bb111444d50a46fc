// The process that runs one search. It says what it has found so far, until the daemon ends it.
import { Worker } from 'node:worker_threads';
import { RecordFacts } from '../../record/facts.js';
import { searchRetained } from '../../search/retained.js';
import { warningsOf } from '../../search/warnings.js';
import { describeError } from '../../support/text.js';
import { sleepSync } from '../../support/wait.js';
import type { Findings, SearchUpdate } from '../protocol.js';
import { Histogram } from './histogram.js';
import { Newest } from './newest.js';
import type { Job } from './searches.js';

const UPDATE_MS = 300;
/** The daemon passes each update on, so one of long records is followed by a longer pause. */
const CHARACTERS_PER_MS = 500;
const MAX_WARNINGS = 10;
/** In case the clock is set back. */
const MAX_REST_MS = 100;

const tell = (update: SearchUpdate): unknown => process.send?.(update);

async function search({ config, query, before, zoneOffsetMs }: Job): Promise<void> {
  const histogram = new Histogram(zoneOffsetMs);
  if (query.since !== undefined) histogram.reach(query.since);
  // A range with a start and no end is shown up to the present.
  if ((query.since ?? query.until) !== undefined) histogram.reach((query.until ?? Date.now()) - 1);
  const newest = new Newest(new RecordFacts({ levels: config.levels }), before);
  const warnings = warningsOf(query, config);
  let [total, progress, dueAt] = [0, 0, performance.now() + UPDATE_MS];
  const findings = (): Findings => ({
    progress,
    total,
    newer: newest.newer,
    bars: histogram.bars(),
    records: newest.records,
    warnings: warnings.slice(0, MAX_WARNINGS),
  });
  function update(): void {
    if (performance.now() < dueAt) return;
    tell({ state: 'searching', findings: findings() });
    const length = newest.records.reduce((sum, { line }) => sum + line.length, 0);
    dueAt = performance.now() + UPDATE_MS + length / CHARACTERS_PER_MS;
  }

  const found = searchRetained(config, query, {
    reverse: true,
    onGap: ({ message }) => warnings.push(message),
    onProgress(done, all) {
      progress = done / Math.max(1, all);
      update();
    },
  });
  for await (const matches of found) {
    const times = new Float64Array(matches.count);
    for (let index = 0; index < matches.count; index++) {
      times[index] = matches.time(index);
      histogram.add(times[index], matches.level(index));
    }
    newest.offer(matches, times);
    // The first matches are the newest, and do not wait.
    if (total === 0) dueAt = 0;
    total += matches.count;
    update();
  }
  progress = 1;
  tell({ state: 'done', findings: findings() });
}

// A daemon that is killed cannot end this process, whose main thread may be too busy to notice.
const WATCHDOG = `setInterval(() => process.ppid === ${process.ppid} || process.kill(process.pid, 'SIGKILL'), 500)`;
new Worker(WATCHDOG, { eval: true }).unref();
process.on('message', (message: Job | number) => {
  if (typeof message !== 'number')
    search(message).catch((error) => tell({ state: 'failed', error: describeError(error) }));
  // A rest holds up only one turn of the event loop, so the search still gets on.
  else sleepSync(Math.min(MAX_REST_MS, message - Date.now()));
});
