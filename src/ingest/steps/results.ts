// What a step made of a record, as it is shown. The console's page loads this file, so it imports nothing.

export interface StepResult {
  /** Its place in the config and its type, as in `steps[0] (set)`. */
  step: string;
  /** `skipped` is by its `when`. After `dropped` and `dead` there is no record. */
  outcome: 'changed' | 'unchanged' | 'skipped' | 'failed' | 'dropped' | 'dead';
  /** The record's JSON, if the step changed it. */
  record?: string;
  /** Why it failed. */
  cause?: string;
}

export interface History {
  /** The record's JSON before the first step. */
  read: string;
  steps: StepResult[];
}

export const hasEnded = ({ steps }: Pick<History, 'steps'>): boolean =>
  steps.some(({ outcome }) => outcome === 'dropped' || outcome === 'dead');

const PHRASES = {
  unchanged: 'no change',
  skipped: 'skipped: its condition is not met',
  failed: 'failed, and the record goes on',
  dropped: 'dropped',
  dead: 'failed, and the record becomes a dead letter',
};

export const describeStep = ({ outcome, record, cause }: StepResult): string =>
  outcome === 'changed' ? `${record}` : PHRASES[outcome] + (cause ? `: ${cause}` : '');
