// A logger's inbox. What it cannot take goes to stderr, and is counted.
import type { Config } from '../../config/schema.js';
import { countNewlines } from '../../json/tokens.js';
import { splitKeys } from '../../spool/inbox/files.js';
import { splitNotes } from '../../spool/inbox/step-notes.js';
import { formatCount } from '../../support/units.js';
import { InboxWriter, type Refusal } from '../inbox/writer.js';
import { report, writeNow } from './descriptors.js';

export class AppInbox {
  readonly writer: InboxWriter;
  overflowed = 0;
  #overflowedAtReport = 0;
  #overflowSinceSync: string | undefined;

  constructor(config: Config, fsync: boolean | undefined) {
    this.writer = new InboxWriter(config, {
      keyed: true,
      fsync,
      refusedLate: (late) => this.#overflow(late),
    });
  }

  write(lines: string | Buffer): void {
    const refusal = this.writer.write(lines);
    if (refusal) this.#overflow(refusal);
  }

  /** Rejects if some of what was written since the last call is not on disk. */
  async sync(): Promise<void> {
    const reason = this.#overflowSinceSync;
    this.#overflowSinceSync = undefined;
    await this.writer.sync();
    if (reason !== undefined) throw new Error(`records went to stderr: ${reason}`);
  }

  seal(): void {
    this.writer.seal();
    if (this.overflowed > this.#overflowedAtReport)
      report.say(`${formatCount(this.overflowed, 'record')} went to stderr instead of the inbox`);
    this.#overflowedAtReport = this.overflowed;
  }

  #overflow({ lines, reason }: Refusal): void {
    const { bytes, note } = splitNotes(lines);
    const refused = Buffer.concat([
      splitKeys(bytes).bytes,
      ...(note?.deadLetters ?? []).map(({ record }) => record),
    ]);
    const records = countNewlines(refused);
    if (records === 0) return;
    this.overflowed += records;
    this.#overflowSinceSync = reason;
    this.writer.countOverflow(records);
    report.sparingly('overflow', `records go to stderr while the inbox cannot take them: ${reason}`);
    writeNow(2, refused);
  }
}
