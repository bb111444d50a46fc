// Which process owns a spool, that is, runs its pipeline. It is kept in a file, so readers never wait for the owner.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isLocked } from '../../spool/lock.js';
import { PRIVATE_FILE } from '../../spool/segment-files.js';

/** A daemon takes over from an app. A command delivers nothing, and holds the spool only while it works on it. */
export type Role = 'daemon' | 'app' | 'command';

export interface OwnerInfo {
  role: Role;
  pid: number;
  configFile: string | null;
  /** The `fingerprint` of the config that is running. */
  fingerprint: string;
  runsSources: boolean;
  /** Its process is exiting, and it reads no more inboxes. */
  halted?: true;
}

export const ownerLockPath = (dir: string): string => join(dir, 'owner.lock');
/** A daemon holds it from before it owns the spool, so that an app which has stepped down stays down. */
export const daemonLockPath = (dir: string): string => join(dir, 'daemon.lock');
const infoPath = (dir: string): string => join(dir, 'owner.json');

/** The caller holds the spool's lock. */
export function writeOwnerInfo(dir: string, info: OwnerInfo): void {
  try {
    writeFileSync(infoPath(dir), JSON.stringify(info), { mode: PRIVATE_FILE });
  } catch {
    // The file is only advisory, and a full disk must still drain.
  }
}

/** Undefined when there is no owner, and empty when its file cannot be read. */
export function currentOwner(dir: string): Partial<OwnerInfo> | undefined {
  if (!isLocked(ownerLockPath(dir))) return undefined;
  try {
    return JSON.parse(readFileSync(infoPath(dir), 'utf8'));
  } catch {
    return {};
  }
}

export interface AdminInfo {
  url: string;
  /** Only one that topiclog made itself. */
  password?: string;
}
