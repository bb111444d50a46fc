// Links that lead nowhere. In a container they are the sign of a folder that is not mounted.
import { existsSync, readlinkSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { ignoring } from '../../support/text.js';
import { realPath } from './entry.js';

/** As many as Linux follows. */
const MAX_LINKS = 40;

function linkAt(path: string): string | undefined {
  try {
    return resolve(realPath(dirname(path)), readlinkSync(path));
  } catch (error) {
    return ignoring('EINVAL', 'ENOENT', 'ENOTDIR', 'EACCES', 'ELOOP')(error);
  }
}

/** Where a link ends, if not even the folder of that place exists. A missing file alone may soon be made. */
export function unreachableTarget(link: string): string | undefined {
  if (existsSync(link)) return undefined;
  let target = link;
  for (let links = 0; links < MAX_LINKS; links++) {
    const next = linkAt(target);
    if (next === undefined) break;
    target = next;
  }
  return target === link || existsSync(dirname(target)) ? undefined : target;
}
