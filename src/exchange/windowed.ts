// What the rest of the pipeline knows of `dedupe`, `throttle` and `alert`, without loading src/windows.
import { formatCount, formatDuration } from '../support/units.js';
import type { SelectionOptions } from './options.js';

/** In the order in which they act. */
export const WINDOW_OPTIONS = ['dedupe', 'throttle', 'alert'] as const;
export type WindowOption = (typeof WINDOW_OPTIONS)[number];

/** The spool keeps their state as the checkpoints of sources whose names start so. */
export const WINDOW_STATE = 'windows:';

export const windowOptionsOf = (queue: SelectionOptions): WindowOption[] =>
  WINDOW_OPTIONS.filter((name) => queue[name] !== undefined);

export const hasWindows = (queues: Readonly<Record<string, SelectionOptions>>): boolean =>
  Object.values(queues).some((queue) => windowOptionsOf(queue).length > 0);

/** A few words on each that a queue has. */
export const describeWindows = ({ dedupe, throttle, alert }: SelectionOptions): string[] =>
  [
    dedupe && `dedupe for ${formatDuration(dedupe.for)}`,
    throttle && `throttle to ${formatCount(throttle.max)} per ${formatDuration(throttle.per)}`,
    alert && `alert at ${formatCount(alert.count)} within ${formatDuration(alert.within)}`,
  ].filter((each) => each !== undefined);

/** The fields that a queue's options read. */
export const windowFieldsOf = (queue: SelectionOptions): string[] =>
  windowOptionsOf(queue).flatMap((name) => [
    'time',
    ...(name === 'alert' ? ['level'] : []),
    ...(queue[name]?.by ?? ['msg']),
  ]);
