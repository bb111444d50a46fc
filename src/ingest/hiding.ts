// The part of `redact` and steps that hides values, for records that may have been stored before it was asked for.
// Invariant: it can be applied to a record that has been through all the steps already.
import { NO_SLOT, PathState, parsePath } from '../json/paths.js';
import { hiddenPaths } from './concealer.js';
import type { StepOptions } from './steps/options.js';

export interface Edits {
  redact: string[];
  steps: StepOptions[];
}

/** A config's own edits, and its sources'. */
export type IntakeEdits = Edits & { sources: Readonly<Record<string, Pick<Edits, 'steps'>>> };

export const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

export const writtenBy = ({ set = {}, rename = {} }: StepOptions): string[] => [
  ...Object.keys(set),
  ...Object.values(rename),
];

export function covers(path: string, fields: readonly string[]): boolean {
  const state = PathState.of([{ steps: parsePath(path) ?? [], slot: 0, whole: true }]);
  return fields.some((field) => state.enter(field).slot !== NO_SLOT);
}

const inAll = <Item>([first = [], ...others]: Item[][]): Item[] =>
  first.filter((item) => others.every((items) => items.some((each) => isSame(each, item))));

export function hiddenBy({ redact, steps: all }: Edits): Edits {
  const renamesBefore = (end: number): StepOptions[] => all.slice(0, end).filter(({ rename }) => rename);
  const steps = all.flatMap(({ mask, remove = [], when }, index): StepOptions[] => {
    if (mask) return [{ mask, when }];
    // A later step may have put something else under the same name.
    const refilled = all.slice(index + 1).flatMap(writtenBy);
    const paths = hiddenPaths(remove, renamesBefore(index)).filter((path) => !covers(path, refilled));
    return paths.length > 0 ? [{ remove: paths, when }] : [];
  });
  return { redact: hiddenPaths(redact, renamesBefore(all.length)), steps };
}

/** A stored record does not tell its source, so of the sources' steps only those count that all have. */
export function hiddenAtIntake({ redact, steps, sources }: IntakeEdits): Edits {
  const ofSources = inAll(Object.values(sources).map((source) => source.steps));
  return hiddenBy({ redact, steps: [...ofSources, ...steps] });
}

/** For a file that these queues write. A line does not tell which wrote it, so only what all hide counts. */
export function hiddenInArchive(config: IntakeEdits, queues: readonly Edits[]): Edits {
  const atIntake = hiddenAtIntake(config);
  const byQueue = queues.map(hiddenBy);
  return {
    redact: [...atIntake.redact, ...inAll(byQueue.map(({ redact }) => redact))],
    steps: [...atIntake.steps, ...inAll(byQueue.map(({ steps }) => steps))],
  };
}
