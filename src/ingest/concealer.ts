// Hides secrets in what the steps never finish: a record on which one failed, the head of an oversized one,
// and messages that quote a record. It applies `redact` and every `remove` and `mask`, whatever their `when`,
// and cannot fail. What `remove` names becomes `[Redacted]`, since that also works in broken JSON.
import { NO_SLOT, PathState, parsePath } from '../json/paths.js';
import { Masker } from './mask/masker.js';
import { Redactor } from './redact/redactor.js';
import type { StepOptions } from './steps/options.js';

/** The last word of a head, or its last groups of digits. */
const CUT_OFF = /(?:[^\s",;]{1,256}|\d[\d .-]{0,24})$/;
const MAX_CUT_OFF = 256;

/** With them, the fields that a `rename` would have moved there. */
export function hiddenPaths(redact: readonly string[], steps: readonly StepOptions[]): string[] {
  const paths = new Set(redact);
  for (const { remove = [], rename = {} } of steps.toReversed()) {
    for (const path of remove) paths.add(path);
    for (const [from, to] of Object.entries(rename)) {
      const hidden = PathState.of(
        [...paths].map((path) => ({ steps: parsePath(path) ?? [], slot: 0, whole: true })),
      );
      if (hidden.enter(to).slot !== NO_SLOT && parsePath(from)) paths.add(from);
    }
  }
  return [...paths];
}

export class Concealer {
  readonly #redactor: Redactor;
  readonly #masker: Masker | undefined;

  constructor(redact: readonly string[], steps: readonly StepOptions[]) {
    const rules = steps.flatMap(({ mask = [] }) => mask);
    this.#redactor = new Redactor(hiddenPaths(redact, steps));
    this.#masker = rules.length > 0 ? new Masker(rules) : undefined;
  }

  /** Valid records, each on a line. The result is the caller's to keep. */
  records(lines: Buffer): Buffer {
    const redacted = this.#redactor.redact(lines);
    return Buffer.from(this.#masker?.conceal(redacted) ?? redacted);
  }

  /** The record that keeps the start of an oversized one, with its newline. */
  head(text: string): Buffer {
    // A secret that is cut short no longer looks like one.
    const cutOff = this.#masker ? (CUT_OFF.exec(text.slice(-MAX_CUT_OFF))?.[0].length ?? 0) : 0;
    return this.records(Buffer.from(`${JSON.stringify({ head: text.slice(0, text.length - cutOff) })}\n`));
  }

  message(text: string): string {
    const redacted = this.#redactor.redact(Buffer.from(text)).toString();
    return this.#masker
      ? JSON.parse(`${this.#masker.conceal(Buffer.from(JSON.stringify(redacted)))}`)
      : redacted;
  }
}
