// Comparing the files that sinks write with the files that sources read, before any of them exists.
import { realpathSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { PathTemplate } from '../../sinks/disk/paths.js';
import { excludedBy, includedBy } from '../sources/file/globs.js';

/** The absolute path, with the links in as much of it as exists followed. */
export function realPath(path: string, baseDir: string): string {
  const absolute = resolve(baseDir, path);
  if (absolute.startsWith('/dev/')) return absolute;
  try {
    return realpathSync.native(absolute);
  } catch {
    const parent = dirname(absolute);
    return parent === absolute ? absolute : join(realPath(parent, baseDir), basename(absolute));
  }
}

/** Makes a test of whether a source would read what a sink writes to a `realPath`. */
export function readsFile(
  { paths, exclude }: { paths: readonly string[]; exclude: readonly string[] },
  baseDir: string,
): (output: string) => boolean {
  const sources = paths.map((path) => realPath(path, baseDir));
  const isIncluded = includedBy(sources);
  const isExcluded = excludedBy(exclude, baseDir, (base, path) => realPath(path, base));
  return (output) => {
    const template = new PathTemplate(output, baseDir);
    const example = template.fill((name) => (name === 'date' ? '2000-01-01' : 'info'));
    return !isExcluded(example) && (isIncluded(example) || sources.some((path) => template.matches(path)));
  };
}
