// Runs journalctl. It outlives no kill: since systemd 240 it exits when its stdout is closed, and before that at
// its next write.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describeError } from '../../support/text.js';
import { KiB } from '../../support/units.js';
import { Cursor } from './cursor.js';
import { type Entry, ExportParser, fieldOf } from './export-parser.js';

const MAX_STDERR_CHARS = 2 * KiB;
/** From this version `--follow` shows only the last boot. */
const FOLLOWS_ONE_BOOT = 250;
const IS_DENIED = /not seeing messages|journal ACL|insufficient permissions|Permission denied/;

export const cursorOf = (entry: Entry): Cursor => new Cursor(fieldOf(entry, '__CURSOR') ?? '');

/** Gives its output, no faster than that is taken, and throws if it fails. It has exited once the iteration ends. */
async function* run(
  args: string[],
  onStderr?: (text: string) => void,
  signal?: AbortSignal,
): AsyncGenerator<Buffer> {
  const child = spawn('journalctl', args, { stdio: ['ignore', 'pipe', 'pipe'] });
  await once(child, 'spawn').catch((error) => {
    const cause = error.code === 'ENOENT' ? "it is not on the PATH; install systemd's" : describeError(error);
    throw new Error(`cannot run journalctl: ${cause}`);
  });
  const closed = once(child, 'close');
  // While it is blocked in a write, it may not act on a gentler signal.
  const kill = (): void => void child.kill('SIGKILL');
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-MAX_STDERR_CHARS);
    onStderr?.(text);
  });
  signal?.addEventListener('abort', kill);
  try {
    if (signal?.aborted) return;
    yield* child.stdout;
    const [status, killedBy] = await closed;
    if (status === 0 || signal?.aborted) return;
    const ending = killedBy ? `was ended by ${killedBy}` : `exited with status ${status}`;
    throw new Error(`journalctl ${ending}${stderr && `: ${stderr.trim().replace(/\s+/g, ' ')}`}`);
  } finally {
    signal?.removeEventListener('abort', kill);
    kill();
    child.stdout.destroy();
    await closed;
  }
}

export class Journalctl {
  readonly #place: string[];
  #version = 0;

  /** `warn` is given what journalctl says of damaged files. */
  constructor(
    directory: string | undefined,
    private readonly warn: (line: string) => void,
  ) {
    this.#place = directory === undefined ? [] : [`--directory=${directory}`];
  }

  /** Throws unless all of the journal can be read, since the cursor would pass the entries that are hidden. */
  async check(): Promise<void> {
    let version = '';
    for await (const chunk of run(['--version'])) version += chunk;
    this.#version = Number(/\d+/.exec(version)?.[0]);

    // With `--output=export` it would keep quiet about permissions.
    let said = '';
    const listen = (text: string): void => {
      said += text;
    };
    try {
      for await (const _ of run([...this.#place, '--no-pager', '--lines=0'], listen));
    } catch (error) {
      if (!IS_DENIED.test(said)) throw error;
    }
    if (IS_DENIED.test(said))
      throw new Error(
        "this user may not read all of the journal's files; add it to the group systemd-journal",
      );
    this.#warnOf(said);
  }

  /** The entries from `from` on, that one included: `--after-cursor` would skip another if it is gone. */
  async *read(
    from: Cursor,
    { follow, maxBytes, signal }: { follow: boolean; maxBytes: number; signal: AbortSignal },
  ): AsyncGenerator<Entry[]> {
    const args = from.text ? [`--cursor=${from.text}`] : [];
    if (follow) args.push('--follow', '--no-tail');
    // A folder can gain a boot. Up to 253 it takes `--boot=all` after `--follow` to see that, and then `--merge`.
    // This machine's journal cannot, and there `--merge` would add other machines' entries.
    if (follow && this.#place.length > 0 && this.#version >= FOLLOWS_ONE_BOOT)
      args.push('--boot=all', '--merge');
    yield* this.#entries(args, maxBytes, signal);
  }

  /** The entry that a seek to `cursor` finds. */
  seek(cursor: Cursor): Promise<Cursor | undefined> {
    return this.#first([`--cursor=${cursor.text}`, '--lines=1']);
  }

  last(): Promise<Cursor | undefined> {
    return this.#first(['--lines=1']);
  }

  async #first(args: string[]): Promise<Cursor | undefined> {
    for await (const [entry] of this.#entries(args, 0)) if (entry) return cursorOf(entry);
    return undefined;
  }

  async *#entries(args: string[], maxBytes: number, signal?: AbortSignal): AsyncGenerator<Entry[]> {
    const parser = new ExportParser(maxBytes);
    const all = [...this.#place, '--no-pager', '--quiet', '--all', '--output=export', ...args];
    for await (const chunk of run(all, (text) => this.#warnOf(text), signal)) yield parser.push(chunk);
  }

  #warnOf(text: string): void {
    for (const line of text.split('\n')) if (line.trim()) this.warn(line.trim());
  }
}
