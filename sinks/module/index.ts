// A sink that the user wrote.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { resolve } from 'import-meta-resolve';
import type { Sink, SinkContext, SinkFactory } from '../../src/sink.js';
import { moduleFile } from '../../src/support/module-file.js';
import { describeError } from '../../src/support/text.js';
import type { ModuleSinkOptions } from './options.js';

/** Set by build.js in the command and in pino's worker, whose chunks have no `import()` of its own. */
declare const importModule: ((url: string) => Promise<never>) | undefined;

type Exported = Sink | SinkFactory | undefined;
type Loaded = { default?: Exported };

/** The module's default export is a sink, or a function that makes one from `options`. */
export default async function openModuleSink(
  { module, options }: ModuleSinkOptions,
  context: SinkContext,
): Promise<Sink> {
  const loaded = await load(module, context.baseDir).catch((error) => {
    throw new Error(`cannot load ${module}: ${describeError(error).split('\n')[0]}`);
  });
  // ESM that was compiled to CommonJS has its default export one level down.
  const exported = (loaded.default as { default?: Exported } | undefined)?.default ?? loaded.default;
  const sink = typeof exported === 'function' ? await exported(options, context) : exported;
  if (typeof sink?.deliver !== 'function') {
    throw new Error(
      `the default export of ${module} is neither a sink with a deliver function nor a function that returns one`,
    );
  }
  return sink;
}

/** Imports as a file beside the config would. `import.meta.resolve` takes another parent only under a flag. */
async function load(module: string, baseDir: string): Promise<Loaded> {
  const file = moduleFile(module, baseDir);
  const parent = pathToFileURL(join(baseDir, 'config')).href;
  const url = file ? pathToFileURL(file).href : resolve(module, parent);
  return importUrl<Loaded>(url).catch((error) => {
    if (!/\.[cm]?ts$/.test(url)) throw error;
    return loadWithTsx(url, parent, error);
  });
}

/** Neither the command nor an app's delivery thread has the loader that the app was started with. */
async function loadWithTsx(url: string, parent: string, failure: unknown): Promise<Loaded> {
  let tsx: string;
  try {
    tsx = resolve('tsx/esm/api', parent);
  } catch {
    const [cause] = describeError(failure).split('\n');
    throw new Error(
      `${cause}; for TypeScript, install tsx beside the config, or compile the sink to JavaScript`,
    );
  }
  return (await importUrl<{ tsImport(url: string, parent: string): Promise<Loaded> }>(tsx)).tsImport(
    url,
    parent,
  );
}

function importUrl<Module>(url: string): Promise<Module> {
  if (typeof importModule === 'function') return importModule(url);
  return import(/* webpackIgnore: true */ /* @vite-ignore */ url);
}
