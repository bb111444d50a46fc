import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { isAbsolute, join, resolve } from 'node:path';

/**
 * The file that `module` names, or undefined if it names a package. A path needs no "./", as elsewhere in a
 * config. Throws if there is no such file.
 */
export function moduleFile(module: string, baseDir: string): string | undefined {
  const isPath =
    module.startsWith('.') ||
    isAbsolute(module) ||
    (/\.[cm]?[jt]s$/.test(module) && existsSync(join(baseDir, module)));
  const path = resolve(baseDir, module);
  return isPath ? createRequire(path).resolve(path) : undefined;
}
