// Removes what is stored about files that will not come back.
import { dirname } from 'node:path';
import { type Checkpoint, presenceTest } from '../checkpoints.js';
import { filesIn, realPath } from '../entry.js';
import { KEEP_MISSING_MS } from './neighbours.js';
import type { Scan } from './scan.js';

/** A folder that is missing or empty may be a mount that returns after any time. So many of its files are kept. */
const MAX_IN_MISSING_FOLDERS = 10_000;

export function expire({ history, listing }: Scan): void {
  const { files, dormant, neighbours, notes } = history;
  const mayExist = presenceTest();
  const missing: { saved: Checkpoint; remove(): void }[] = [];
  for (const file of files.missing) missing.push({ saved: file.saved, remove: () => files.remove(file) });
  for (const [key, saved] of dormant) {
    if (mayExist(saved)) continue;
    if (saved.missingSince === undefined) {
      dormant.set(key, { ...saved, missingSince: Date.now() });
      files.store(key, dormant.get(key));
    } else missing.push({ saved, remove: () => dormant.delete(key) && files.store(key, null) });
  }

  const emptiness = new Map<string, boolean>();
  let kept = 0;
  for (const { saved, remove } of missing.sort((a, b) => b.saved.order - a.saved.order)) {
    if (saved.pendingGap || Date.now() - (saved.missingSince ?? 0) < KEEP_MISSING_MS) continue;
    const folder = dirname(saved.path);
    if (!emptiness.has(folder)) emptiness.set(folder, filesIn(folder).length === 0);
    if (!emptiness.get(folder) || ++kept > MAX_IN_MISSING_FOLDERS) remove();
  }

  const left = [...[...files, ...files.missing].map(({ saved }) => saved), ...dormant.values()];
  const logs = new Set(left.map(({ log }) => log));
  const folders = new Set([...left.map(({ home }) => dirname(home)), ...[...listing.folders].map(realPath)]);
  notes.expire((log) => logs.has(log));
  // A log whose only file is unreadable has no checkpoint to say where it lies.
  const hasUnreadable = notes.withUnreadable.length > 0;
  neighbours.expire((folder) => hasUnreadable || folders.has(folder) || folders.has(dirname(folder)));
}
