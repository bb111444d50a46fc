// One line on the terminal that shows how far a long run has come.
import { fstatSync } from 'node:fs';
import { sinksOf } from '../config/endpoints.js';
import { sinkType } from '../config/plugins.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import { formatCount, formatSize } from '../support/units.js';
import { showPassingLine } from './output.js';
import { total } from './summary.js';

const REDRAW_MS = 250;
/** A shorter run is over before anyone wonders. */
const QUIET_MS = 1000;

/** A pipe may well lead to the same screen. */
const reachesScreen = (stream?: string): boolean =>
  stream === 'stderr' || (stream === 'stdout' && !fstatSync(1).isFile());

/** Returns the function that ends it. */
export function showProgress(pipeline: Pipeline): () => void {
  if (!process.stderr.isTTY || process.env.TERM === 'dumb') return () => {};
  const onScreen = sinksOf(pipeline.config)
    .filter(({ sink }) => reachesScreen(sinkType(sink).stream?.(sink)))
    .map(({ id }) => id);
  const timer = setInterval(() => {
    const { done, total: size } = pipeline.sources.progress;
    const { sources, sinks } = pipeline.status();
    // Records on the screen are their own sign of progress, and the line would be mixed into them.
    const isPrinting = onScreen.some((id) => sinks[id] && sinks[id].delivered + sinks[id].backlog > 0);
    if (performance.now() < QUIET_MS || isPrinting) return showPassingLine('');
    const share = size > 0 ? `${Math.floor((100 * done) / size)}% of ${formatSize(size)}, ` : '';
    const records = formatCount(total(sources, 'received'), 'record');
    showPassingLine(`${share}${records} read, ${formatCount(total(sinks, 'backlog'))} to deliver`);
  }, REDRAW_MS);
  return () => {
    clearInterval(timer);
    showPassingLine('');
  };
}
