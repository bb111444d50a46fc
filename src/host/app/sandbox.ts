// Jest runs each test file in a context of its own, and loads every module anew there. A destination lives until
// the process ends, and would keep its whole context alive. So there, `require` gives one copy from Node's context.
import { runInThisContext } from 'node:vm';

/** Node's own, where a module may have been given others, as it is in Jest. */
export const realGlobal: typeof globalThis & Record<symbol, unknown> = runInThisContext('globalThis');

/** On a stream that was made for a sandbox, the sandbox's global object. */
export const SANDBOX = Symbol.for('topiclog.sandbox');

/** In a sandbox, the exports of the built entry in `file`, as Node itself loads them. */
export function loadOutsideSandbox(file: string): object | undefined {
  if (globalThis === realGlobal) return undefined;
  let entry: Record<string, unknown>;
  try {
    entry = realGlobal.process.getBuiltinModule('node:module').createRequire(import.meta.url)(file);
  } catch {
    return undefined; // A bundle has no such file.
  }
  const exports = Object.entries(entry).map(([name, value]) => [
    name,
    name === 'ConfigError' ? value : forSandbox(value as MakeStream),
  ]);
  return Object.fromEntries(exports);
}

type MakeStream = (options: unknown) => object;

/** A config's variables come from the sandbox's own copy of the environment, which is the one that tests change. */
const forSandbox =
  (make: MakeStream): MakeStream =>
  (options) => {
    const { env } = realGlobal.process;
    realGlobal.process.env = process.env;
    try {
      return Object.defineProperty(make(options), SANDBOX, { value: globalThis });
    } finally {
      realGlobal.process.env = env;
    }
  };
