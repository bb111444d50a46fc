// An app runs the first steps itself, so that its inbox holds no secret. The inbox's header names those steps,
// and what they did besides editing is noted on lines of its own, for the spool's owner to count and store.
import { createHash } from 'node:crypto';
import type { DeadLetter } from '../../ingest/steps/index.js';
import type { StepOptions } from '../../ingest/steps/options.js';
import { Scanner } from '../../json/scanner.js';
import { endOfLine } from '../../json/tokens.js';
import { parseJson } from './files.js';

/** No record starts with it. */
const NOTE_MARK = 0x1e;

export interface StepNote {
  dropped: number;
  failed: number;
  deadLetters: DeadLetter[];
  messages: string[];
}

/** What a header calls a step. */
export const digestOf = (step: StepOptions): string =>
  createHash('sha256').update(JSON.stringify(step)).digest('base64url').slice(0, 11);

/** How many of the owner's steps an app has run. From the first on which their configs differ, the owner runs its own. */
export function countDone(steps: readonly StepOptions[], digests: readonly string[] = []): number {
  const first = steps.findIndex(
    (step, index) => index >= digests.length || digests[index] !== digestOf(step),
  );
  return first === -1 ? steps.length : first;
}

export function noteLine({ deadLetters, ...rest }: StepNote): string {
  const letters = deadLetters.map(({ record, reason }) => ({ record: `${record}`, reason }));
  return `${String.fromCharCode(NOTE_MARK)}${JSON.stringify({ ...rest, deadLetters: letters })}\n`;
}

const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const countIn = (value: unknown): number => (Number.isSafeInteger(value) ? Math.max(0, value as number) : 0);

/** Takes the notes out of whole lines, and sums them up. A damaged one stays among the lines, as text. */
export function splitNotes(lines: Buffer): { bytes: Buffer; note?: StepNote } {
  if (!lines.includes(NOTE_MARK)) return { bytes: lines };
  const note: StepNote = { dropped: 0, failed: 0, deadLetters: [], messages: [] };
  const scanner = new Scanner([]);
  const kept: Buffer[] = [];
  for (let start = 0; start < lines.length; ) {
    const line = lines.subarray(start, endOfLine(lines, start) + 1);
    start += line.length;
    const noted = line[0] === NOTE_MARK ? parseJson(line.toString('utf8', 1)) : undefined;
    if (!noted) kept.push(line);
    const { dropped, failed, deadLetters, messages } = Object(noted);
    note.dropped += countIn(dropped);
    note.failed += countIn(failed);
    for (const message of listIn(messages)) note.messages.push(`${message}`);
    for (const { record, reason } of listIn(deadLetters).map(Object)) {
      const bytes = Buffer.from(`${`${record}`.trimEnd()}\n`);
      if (scanner.scan(bytes, 0) === bytes.length - 1)
        note.deadLetters.push({ record: bytes, reason: `${reason}` });
    }
  }
  return { bytes: Buffer.concat(kept), note };
}
