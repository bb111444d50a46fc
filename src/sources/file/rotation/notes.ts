// What is known about a log beyond its files. Most logs need no entry.
import { isDeepStrictEqual } from 'node:util';
import { KEYS, type LogNote } from '../checkpoints.js';
import type { KnownFiles } from '../known-files.js';

export class LogNotes {
  constructor(
    private readonly byLog: Map<string, LogNote>,
    private readonly files: KnownFiles,
  ) {}

  of(log: string): LogNote {
    return this.byLog.get(log) ?? {};
  }

  /** The logs that have a file which could not be read. */
  get withUnreadable(): string[] {
    return [...this.byLog].flatMap(([log, { unreadable }]) => (unreadable ? log : []));
  }

  set(log: string, { scheme, unreadable, missingSince }: LogNote): void {
    const note = {
      ...(scheme && { scheme }),
      ...(unreadable?.length && { unreadable }),
      ...(missingSince && { missingSince }),
    };
    if (isDeepStrictEqual(note, this.of(log))) return;
    const isEmpty = Object.keys(note).length === 0;
    if (isEmpty) this.byLog.delete(log);
    else this.byLog.set(log, note);
    this.files.store(KEYS.log + log, isEmpty ? null : note);
  }

  expire(isInUse: (log: string) => boolean): void {
    for (const log of this.byLog.keys()) if (!isInUse(log) && !this.of(log).unreadable) this.set(log, {});
  }
}
