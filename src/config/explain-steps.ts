// Joins the routes of some records to what the steps made of them.
import { queueSteps } from '../delivery/edits.js';
import type { Explanation } from '../exchange/explanation.js';
import type { Router } from '../exchange/router.js';
import { type History, hasEnded, type StepResult } from '../ingest/steps/results.js';
import { Trace } from '../ingest/steps/trace.js';
import type { Records } from '../record/records.js';
import type { Reporter } from '../support/reporter.js';
import type { Config } from './schema.js';

/** A record that a step has discarded has an empty key and no queues. */
export interface Route extends Explanation, Partial<History> {
  /** The record's JSON as it is stored. */
  record?: string;
  /** By name, for the queues that take it and have steps of their own. */
  queueSteps?: Record<string, StepResult[]>;
}

const DISCARDED: Explanation = { key: '', queues: [], rejected: [], unrouted: false };

/** `histories` is empty if there are no steps. */
export function routesOf(
  records: Records,
  histories: readonly History[],
  { config, router, report }: { config: Config; router: Router; report: Reporter },
): Route[] {
  const routes = Array.from({ length: records.count }, (_, index): Route => {
    const explanation = router.explain(records, index);
    const line = records.bytes.subarray(records.ends[index - 1] ?? 0, records.ends[index]);
    const traced = explanation.queues.flatMap(({ name }) => {
      const trace = new Trace();
      queueSteps(
        { ...config.queues[name], queue: name, top: config },
        report,
        trace,
      )?.(line, [explanation.key]);
      return trace.histories.map(({ steps }) => [name, steps]);
    });
    const record = line.toString().trimEnd();
    return { ...explanation, record, ...(traced.length > 0 && { queueSteps: Object.fromEntries(traced) }) };
  });
  if (histories.length === 0) return routes;
  return histories.map((history) => ({
    ...(hasEnded(history) ? DISCARDED : (routes.shift() as Route)),
    ...history,
  }));
}
