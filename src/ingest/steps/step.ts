// What a type of step is. To add one, give it a file, a line in types.ts and an option in options.ts.
import type { Pass } from './pass.js';

/** Edits a batch. It is synchronous, since steps also run inside an app's log call. */
export type Step = (pass: Pass) => void;

export interface StepContext {
  /** Where relative paths start. */
  baseDir: string;
}

export interface StepType<Options> {
  create(options: Options, context: StepContext): Step;
  /** It takes secrets out, so a record on which it fails becomes a dead letter. */
  hides?: boolean;
  /** It can bring forth a field that `redact` names, so its output is redacted again. */
  reveals?: boolean;
}
