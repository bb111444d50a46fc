// What the commands print, and how they end. Results go to stdout and messages to stderr, as plain text.
import { once } from 'node:events';
import { Reporter } from '../support/reporter.js';
import { errorCode, printable } from '../support/text.js';

/** The command's exit statuses. 75 is EX_TEMPFAIL of sysexits.h: trying again later may succeed. */
export const EXIT = { done: 0, failed: 1, usage: 2, recordsLeft: 75 } as const;

/** The command was given something that it cannot use. */
export class UsageError extends Error {}

const ERASE_LINE = '\r\x1b[K';
let hasPassingLine = false;

export const canShowPassingLine = (): boolean => process.stderr.isTTY && process.env.TERM !== 'dumb';

/** Shows a line on the terminal until the next one, or a message, takes its place. */
export function showPassingLine(line: string): void {
  if (line || hasPassingLine)
    process.stderr.write(ERASE_LINE + line.slice(0, (process.stderr.columns || 80) - 1));
  hasPassingLine = line !== '';
}

export const report = new Reporter((line) => {
  showPassingLine('');
  process.stderr.write(line);
});

function endOnClosedPipe(error: Error): void {
  if (errorCode(error) === 'EPIPE') process.exit();
  report.say(`cannot write to stdout: ${error.message}`);
  process.exit(EXIT.failed);
}

/** Ends the command if its reader has gone, as `head` does. */
export function write(output: string | Buffer, onTaken?: (error?: Error | null) => void): void {
  if (process.stdout.listenerCount('error') === 0) process.stdout.on('error', endOnClosedPipe);
  process.stdout.write(output, onTaken);
}

/** Resolves once the reader has taken `output`, whose memory may then be used again. */
export function writeAll(output: string | Buffer): Promise<void> {
  return new Promise((resolve) => write(output, (error) => error || resolve()));
}

export const print = (...lines: string[]): void =>
  write(lines.map((line) => `${printable(line)}\n`).join(''));

/** `printable` spells characters as JSON does, so the value is unchanged. */
export const printJson = (value: unknown): void => print(JSON.stringify(value));

/** Lines up the rows' cells. The columns in `rightAligned` hold numbers. */
export function table(rows: readonly (readonly string[])[], rightAligned: readonly number[] = []): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }
  const pad = (cell: string, column: number): string =>
    rightAligned.includes(column) ? cell.padStart(widths[column]) : cell.padEnd(widths[column]);
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}

/** Waits while stdout's reader is behind, so that long output takes no more memory than short. */
export async function readerReady(): Promise<void> {
  if (process.stdout.writableNeedDrain) await once(process.stdout, 'drain');
}

/** Ends a command that would run for ever, such as `tail`, with no complaint. */
export function endOnInterrupt(): void {
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(EXIT.done));
}
