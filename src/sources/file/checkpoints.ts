// What a file source stores, and which of the stored entries it starts from.
import { existsSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import * as z from 'zod';
import { GAPS } from '../gaps.js';
import type { SourceContext } from '../source.js';
import { filesIn, inodeNumber, realPath } from './entry.js';

/** Every other key is that of a file's checkpoint. */
export const KEYS = {
  /** It also tells a later start from the very first, if that found no file. */
  scope: 'started',
  neighbour: 'neighbour:',
  log: 'log:',
};

const count = z.number().nonnegative();
const ranges = z.array(z.tuple([count, count]));
const fingerprint = z.object({ length: count, head: z.string(), tail: z.string(), nuls: ranges.optional() });

const checkpoint = z.object({
  /** The path under which the log was found. It stays when the file is rotated, and so ties it to its successor. */
  log: z.string(),
  /** What `log` then led to, links resolved. Rotated files are named after this. */
  home: z.string(),
  /** Where the file was last seen, links resolved. */
  path: z.string(),
  inode: z.string(),
  bornMs: z.number().optional(),
  /** The files of one log are read in rising order. It is about the time of first sight, in microseconds. */
  order: count,
  /** Whether the log has gone on to another file. */
  rotated: z.boolean(),
  /** When it was last written while it was the log's file. */
  modifiedMs: z.number(),
  /** When it was last read. */
  readMs: z.number().optional(),
  /** The size on disk when last seen. */
  size: count,
  /** For a gzip file: the size on disk at which it was read to its end. */
  unpacked: count.optional(),
  /** Covers at least all that was read. */
  fingerprint,
  /** Every record before this byte is accepted, and none after it. */
  offset: count,
  /** The framer's, at `offset`. */
  state: z.unknown().optional(),
  /** Runs of NULs that were passed over, and may yet become lines. */
  holes: ranges.optional(),
  /** Since when the file has been sought in vain. */
  missingSince: z.number().optional(),
  /** The message of a gap that is counted unless the file turns up soon. */
  pendingGap: z.string().optional(),
});

const neighbour = z.object({
  folder: z.string(),
  /** Without the device. */
  inode: z.string(),
  bornMs: z.number(),
  /** Absent if the file could not be read. */
  fingerprint: fingerprint.optional(),
  missingSince: z.number().optional(),
});

const logNote = z.object({
  /** The scheme by which the log was seen to rotate. */
  scheme: z.string().optional(),
  /** The files that are owed, but could not be read. See `identityOf`. */
  unreadable: z.array(z.string()).optional(),
  /** Since when their folder has been missing or empty. */
  missingSince: z.number().optional(),
});

/** What the last run looked at. */
const scope = z.object({
  baseDir: z.string(),
  realBaseDir: z.string(),
  paths: z.array(z.string()),
  exclude: z.array(z.string()),
});

export type Checkpoint = z.output<typeof checkpoint>;
export type Neighbour = z.output<typeof neighbour>;
export type LogNote = z.output<typeof logNote>;
export type Scope = z.output<typeof scope>;

interface Stored {
  /** Of the files that this source is to read. */
  current: Map<string, Checkpoint>;
  /** Of files that were read under other `paths`. One is taken up again if its file turns up. */
  dormant: Map<string, Checkpoint>;
  neighbours: Map<string, Neighbour>;
  notes: Map<string, LogNote>;
  scope: Scope | undefined;
  /** What must be stored anew, or removed. */
  changes: Map<string, unknown>;
}

/** A test of whether a file may still be there, under its old name or another. */
export function presenceTest(): (saved: Checkpoint) => boolean {
  const inodesIn = new Map<string, Set<string>>();
  return ({ path, inode }) => {
    if (existsSync(path) || existsSync(`${path}.gz`)) return true;
    const folder = dirname(path);
    if (!inodesIn.has(folder))
      inodesIn.set(folder, new Set(filesIn(folder).map((file) => inodeNumber(file.inode))));
    return Boolean(inodesIn.get(folder)?.has(inodeNumber(inode)));
  };
}

function parse({ checkpoints, report, name }: SourceContext): Stored {
  const stored: Stored = {
    current: new Map(),
    dormant: new Map(),
    neighbours: new Map(),
    notes: new Map(),
    scope: scope.safeParse(checkpoints.get(KEYS.scope)).data,
    changes: new Map(),
  };
  for (const [key, value] of checkpoints) {
    const add = <T>(into: Map<string, T>, schema: z.ZodType<T>, as = key): void => {
      const { data } = schema.safeParse(value);
      if (data) into.set(as, data);
      else stored.changes.set(key, null);
    };
    if (key.startsWith(KEYS.neighbour)) add(stored.neighbours, neighbour);
    else if (key.startsWith(KEYS.log)) add(stored.notes, logNote, key.slice(KEYS.log.length));
    else if (key !== KEYS.scope && key !== GAPS) add(stored.current, checkpoint);
  }
  if (stored.changes.size > 0)
    report.say(`source ${name}: a checkpoint is damaged, so its file is read again`);
  return stored;
}

/** If the project's folder has been moved, so have the files that were named from there. */
function followMove(stored: Stored, baseDir: string, inScope: (path: string) => boolean): void {
  const { scope: old, current, neighbours, notes, changes } = stored;
  const realBaseDir = realPath(baseDir);
  if (!old || (old.baseDir === baseDir && old.realBaseDir === realBaseDir)) return;
  const movedLog = (log: string): string => (inScope(log) ? log : join(baseDir, relative(old.baseDir, log)));
  const moved = (path: string): string =>
    (path + sep).startsWith(old.realBaseDir + sep) || !existsSync(dirname(path))
      ? join(realBaseDir, relative(old.realBaseDir, path))
      : path;
  const mayExist = presenceTest();
  const folders = new Set<string>();
  for (const [key, saved] of current) {
    const [log, home, path] = [movedLog(saved.log), moved(saved.home), moved(saved.path)];
    if (!inScope(log) || mayExist(saved) || !existsSync(dirname(home))) continue;
    folders.add(dirname(saved.home));
    current.set(key, { ...saved, log, home, path });
    changes.set(key, current.get(key));
  }
  for (const [oldLog, note] of [...notes]) {
    const log = movedLog(oldLog);
    if (log === oldLog || !inScope(log) || existsSync(oldLog) || !existsSync(dirname(log))) continue;
    // A log whose only file is unreadable has a note and no checkpoint.
    folders.add(join(old.realBaseDir, relative(realBaseDir, dirname(realPath(log)))));
    notes.set(log, note).delete(oldLog);
    changes.set(KEYS.log + oldLog, null).set(KEYS.log + log, note);
  }
  for (const [key, each] of neighbours) {
    if (!folders.has(each.folder) && !folders.has(dirname(each.folder))) continue;
    neighbours.set(key, { ...each, folder: moved(each.folder) });
    changes.set(key, neighbours.get(key));
  }
  if (folders.size > 0) stored.scope = { ...old, baseDir, realBaseDir };
}

export function loadCheckpoints(context: SourceContext, inScope: (path: string) => boolean): Stored {
  const stored = parse(context);
  followMove(stored, context.baseDir, inScope);
  const mayExist = presenceTest();
  const own = stored.current;
  const all = new Map(own);
  const newest = new Map<string, number>();
  for (const { log, order } of own.values()) newest.set(log, Math.max(order, newest.get(log) ?? 0));
  // A file keeps its key when it passes from one source to another, so the two readings can be compared.
  for (const [key, value] of context.formerCheckpoints) {
    const former = checkpoint.safeParse(value).data;
    if (!former) continue;
    const mine = own.get(key);
    const isAhead = mine ? former.offset > mine.offset : former.order > (newest.get(former.log) ?? 0);
    if (isAhead && mayExist(former)) all.set(key, former);
  }

  stored.current = new Map();
  for (const [key, saved] of [...all].sort(([, a], [, b]) => a.order - b.order)) {
    const isCurrent = inScope(saved.log);
    (isCurrent ? stored.current : stored.dormant).set(key, saved);
    if (isCurrent && !own.has(key)) stored.changes.set(key, saved);
  }
  return stored;
}
