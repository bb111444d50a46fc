// The sinks of a queue with `alert` get alerts, whose samples went through its edits when they were made.
import { type Edits, hiddenBy } from '../ingest/hiding.js';
import type { StepOptions } from '../ingest/steps/options.js';

const PRESENT = { exists: true };
const IS_ALERT = { sample: PRESENT, count: PRESENT, first: PRESENT, last: PRESENT };

const inSample = (path: string): string => `sample${path.startsWith('[') ? '' : '.'}${path}`;

/** An alert's message is our own text, in no format of the user's. Replayed records are still parsed. */
const sparingAlerts = (step: StepOptions): StepOptions =>
  step.parse ? { ...step, when: { all: [{ not: IS_ALERT }, ...(step.when ? [step.when] : [])] } } : step;

/** What a queue does to all that is on its way to its sinks. */
export function outgoingEdits({ alert, redact, steps }: Edits & { alert?: unknown }): Edits {
  if (!alert) return { redact, steps };
  // An alert that waits for its sink may be older than a path.
  const removed = hiddenBy({ redact, steps }).steps.flatMap(({ remove = [], when }) => (when ? [] : remove));
  return { redact: [...redact, ...[...redact, ...removed].map(inSample)], steps: steps.map(sparingAlerts) };
}
