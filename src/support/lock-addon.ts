// The native part of fs-native-extensions, loaded so that bundlers need know nothing of it.
import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describeError } from './text.js';

export interface LockAddon {
  /** Throws EAGAIN when another holds the lock. A length of 0 means the whole file. */
  tryLock(descriptor: number, offset: number, length: number, exclusive: boolean): void;
  unlock(descriptor: number, offset: number, length: number): void;
}

/** Set by build.js: the addon for each platform, gzipped, in base64. */
declare const PACKED_LOCK_ADDONS: Record<string, string>;

const HOST = `${process.platform}-${process.arch}`;

/** A bundle has no node_modules beside it: its own copy is then unpacked into `folder` for a moment. */
export function loadLockAddon(folder: string): LockAddon {
  // Loading it would end the process, for want of libuv.
  if (process.versions.deno) throw new Error('Deno cannot load the addon that locks files; use Node');
  try {
    return createRequire(import.meta.url)(`fs-native-extensions/prebuilds/${HOST}/fs-native-extensions.node`);
  } catch (error) {
    const packed = PACKED_LOCK_ADDONS[HOST];
    if (packed === undefined) throw new Error(`there are no file locks for ${HOST}: ${describeError(error)}`);
    const path = join(folder, `${randomUUID()}.node`);
    const addon = { exports: {} as LockAddon };
    try {
      writeFileSync(path, gunzipSync(Buffer.from(packed, 'base64')), { flag: 'wx', mode: 0o700 });
      process.dlopen(addon, path);
      return addon.exports;
    } finally {
      // Windows does not let a loaded library be removed.
      if (process.platform !== 'win32') rmSync(path, { force: true });
    }
  }
}
