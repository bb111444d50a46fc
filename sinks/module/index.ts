// A sink that the user wrote.
import Module from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Sink, SinkContext, SinkFactory } from '../../src/sink.js';
import { describeError } from '../../src/support/text.js';
import { moduleFile } from './file.js';
import type { ModuleSinkOptions } from './options.js';

type Exported = Sink | SinkFactory | undefined;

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

/**
 * Imports as a file beside the config would. No documented call does that: `require` takes neither top-level await
 * nor a package that exports only for `import`, and the loader of `node:vm` prints a warning in the user's app.
 */
async function load(module: string, baseDir: string): Promise<{ default?: Exported }> {
  const parent = join(baseDir, 'topiclog.yaml');
  const importer = new Module(parent) as Module & { _compile(code: string, file: string): void };
  importer._compile('module.exports = (name) => import(name)', parent);
  const file = moduleFile(module, baseDir);
  return importer.exports(file ? pathToFileURL(file).href : module);
}
