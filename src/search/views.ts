// What may be shown of stored records: the edits that come before any filter or count, so that none of those can
// confirm a hidden value.
import type { Config } from '../config/schema.js';
import { queueSteps } from '../delivery/edits.js';
import { Concealer } from '../ingest/concealer.js';
import { covers, type Edits, isSame, writtenBy } from '../ingest/hiding.js';
import { Redactor } from '../ingest/redact/redactor.js';
import type { StepOptions } from '../ingest/steps/options.js';
import { TIME_FIELDS, TIMES_BESIDE } from '../record/fields.js';
import type { Reporter } from '../support/reporter.js';
import type { MayAdd } from './prefilter/needles.js';

/** Gives as many lines, but for those at the indexes in `withheld`. They last until the next call. */
export type Edit = (
  lines: Buffer,
  keys: () => string[],
  acceptedAt: (index: number) => number,
) => { lines: Buffer; withheld?: number[] };

export const isEmpty = ({ redact, steps }: Edits): boolean => redact.length + steps.length === 0;
const fillsIn = ({ set = {} }: StepOptions): boolean => /\{[^"}]/.test(JSON.stringify(set));
const makesText = (step: StepOptions): boolean => Boolean(step.parse || step.module) || fillsIn(step);
const movesValues = ({ steps }: Edits): boolean => steps.some((step) => step.rename || makesText(step));

/** What it hides cannot be told from the stored record. */
const hidesUnseen = ({ redact, steps }: Edits): boolean =>
  steps.some(({ module }) => module) ||
  (steps.some(({ parse }) => parse) && (redact.length > 0 || steps.some(({ remove }) => remove)));

export function editOf(
  edits: Edits,
  queue: string,
  config: Config,
  report: Reporter,
  redact = config.redact,
): Edit {
  const run = queueSteps({ ...edits, queue, top: { ...config, redact } }, report);
  if (!run) {
    const redactor = new Redactor(edits.redact);
    return (lines) => ({ lines: redactor.redact(lines) });
  }
  return (stored, keys, acceptedAt) => {
    const { lines, deadLetters } = run(stored, keys(), acceptedAt);
    return { lines, withheld: deadLetters.map(({ index }) => index) };
  };
}

/**
 * The edits for records that all these queues retain, in order. Nothing is left that one of them hides.
 * Undefined if that cannot be made certain.
 */
export function viewOf(names: readonly string[], config: Config, report: Reporter): Edit[] | undefined {
  const queues = names
    .map((name) => ({
      name,
      edits: { redact: config.queues[name].redact, steps: config.queues[name].steps },
    }))
    .filter(
      ({ edits }, index, all) =>
        !isEmpty(edits) && all.findIndex((each) => isSame(each.edits, edits)) === index,
    );
  if (queues.filter(({ edits }) => hidesUnseen(edits)).length > 1) return undefined;
  // One queue's step could move a value out of the reach of another's, or change what its `when` goes by.
  const concealing = (queues.length > 1 ? queues : []).map(({ edits }): Edit => {
    const concealer = new Concealer(edits.redact, edits.steps);
    return (lines) => ({ lines: concealer.records(lines) });
  });
  const turn = ({ edits }: { edits: Edits }): number => (hidesUnseen(edits) ? 1 : movesValues(edits) ? 2 : 0);
  const redact = [...config.redact, ...queues.flatMap(({ edits }) => edits.redact)];
  return [
    ...concealing,
    ...queues
      .sort((a, b) => turn(a) - turn(b))
      .map(({ name, edits }) => editOf(edits, name, config, report, redact)),
  ];
}

/** `more` is any other text that the records gain. */
export function addedBy(steps: readonly StepOptions[], more = ''): MayAdd {
  if (steps.some(makesText)) return () => true;
  const written = JSON.stringify(steps.flatMap(({ set, rename }) => set ?? rename ?? []));
  const added = `Redacted ${written} ${more}`.toLowerCase();
  const names = added.split(/[^\w@+-]/);
  // A masked name gets a small number.
  return (word, isName) => /^\d\d?$/.test(word) || (isName ? names : added).includes(word.toLowerCase());
}

/** Whether a record's time after these edits is the one that it was stored with. */
export function keepsTimes({ redact, steps }: Edits): boolean {
  const fields = [...TIME_FIELDS, ...Object.values(TIMES_BESIDE)];
  const paths = steps.flatMap((step) => [
    ...writtenBy(step),
    ...Object.keys(step.rename ?? {}),
    ...(step.remove ?? []),
  ]);
  return (
    !steps.some(({ parse, module }) => parse || module) &&
    ![...redact, ...paths].some((path) => covers(path, fields))
  );
}
