// Whether a path matches a file source's `paths` and `exclude`. The file need not exist.
import { existsSync } from 'node:fs';
import { basename, dirname, relative, resolve, sep } from 'node:path';
import picomatch from 'picomatch';

export type PathTest = (path: string) => boolean;
/** Makes a path absolute. The config's checks follow links as well. */
type Resolve = (baseDir: string, path: string) => string;

export const isGlob = (path: string): boolean => /[*?[{]|[!+@]\(/.test(path);

/** The deepest folder that exists as typed, and the rest. Only the rest can be a glob. */
export function splitGlob(path: string): { root: string; pattern: string } {
  let root = dirname(path);
  while (!existsSync(root) && root !== dirname(root)) root = dirname(root);
  return { root, pattern: relative(root, path) };
}

function matcher(path: string, dot: boolean): PathTest {
  const { root, pattern } = splitGlob(path);
  if (!isGlob(pattern)) return (other) => other === path;
  const matches = picomatch(pattern, { dot });
  return (other) => other === path || matches(relative(root, other));
}

/** `paths` are absolute. One that exists as typed is no glob, whatever characters it holds. */
export function includedBy(paths: readonly string[]): PathTest {
  const typed = new Set(paths);
  const globs = paths.filter((path) => isGlob(path) && !existsSync(path)).map((path) => matcher(path, false));
  return (path) => typed.has(path) || globs.some((matches) => matches(path));
}

export function excludedBy(globs: readonly string[], baseDir: string, absolute: Resolve = resolve): PathTest {
  const base = absolute(baseDir, '.');
  const tests = globs.map((glob): PathTest => {
    if (glob.includes('/') && !glob.startsWith('**/')) return matcher(absolute(base, glob), true);
    const matches = picomatch(glob, { dot: true });
    if (!glob.includes('/')) return (path) => matches(basename(path));
    // The folders above the config's own do not count, or `**/tmp/**` would hide all of a project in /tmp.
    return (path) => matches(path.startsWith(base + sep) ? relative(base, path) : path);
  });
  return (path) => tests.some((test) => test(path));
}
