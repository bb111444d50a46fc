// Hands each record, as an object, to a function that the user wrote.
import { isUtf8 } from 'node:buffer';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Layout } from '../../json/layouts.js';
import { moduleFile } from '../../support/module-file.js';
import { describeError, errorCode } from '../../support/text.js';
import { CallLimit, NO_LIMIT } from './call-limit.js';
import { writeChanges } from './changes.js';
import { Exactness } from './exactness.js';
import type { Pass } from './pass.js';
import type { StepType } from './step.js';

/** The default export of a `module` step. It returns the record, changed or new, or null to drop it. */
export type RecordFunction = (record: Record<string, unknown>) => object | null;

const MUST_BE_SYNC = 'a step cannot wait, so it must return the record itself';
const LOAD_HINTS: Record<string, string> = {
  ERR_REQUIRE_ASYNC_MODULE:
    'it has a top-level await, and a step is loaded synchronously; use readFileSync and the like',
  ERR_REQUIRE_ESM: 'this Node cannot load an ES module synchronously; use Node 20.19 or 22.12, or CommonJS',
};

/** Throws an error that says what is wrong with the module. */
export function loadModule(module: string, baseDir: string): RecordFunction {
  let loaded: { default?: { default?: unknown } } | undefined;
  try {
    loaded = createRequire(join(baseDir, 'config'))(moduleFile(module, baseDir) ?? module);
  } catch (error) {
    const cause = LOAD_HINTS[errorCode(error) ?? ''] ?? describeError(error).split('\n')[0];
    throw new Error(`cannot load ${module}: ${cause}`);
  }
  // ESM that was compiled to CommonJS has its default export one level down.
  const exported = loaded?.default?.default ?? loaded?.default ?? loaded;
  if (typeof exported !== 'function')
    throw new Error(`the default export of ${module} is not a function such as (record) => record`);
  if (exported.constructor.name === 'AsyncFunction')
    throw new Error(`the default export of ${module} is async; ${MUST_BE_SYNC}`);
  return exported as RecordFunction;
}

interface Callee {
  change: RecordFunction;
  mayDrop: boolean;
  exactness: Exactness;
}

/** What came of one call. */
type Result = { json: string; isExact: boolean } | 'same' | 'drop' | { cause: string };

function problemWith(returned: unknown): string | undefined {
  if (typeof returned === 'object' && !Array.isArray(returned)) {
    if (typeof (returned as Promise<unknown>).then !== 'function') return undefined;
    Promise.resolve(returned).catch(() => {});
    return `it returned a promise; ${MUST_BE_SYNC}`;
  }
  const kind = Array.isArray(returned)
    ? 'an array'
    : returned === undefined
      ? 'nothing'
      : `a ${typeof returned}`;
  return `it returned ${kind}; return the record, or null to drop it`;
}

function call({ change, mayDrop, exactness }: Callee, line: string, layout: Layout | undefined): Result {
  const record = JSON.parse(line);
  try {
    const before = exactness.stringify(record, line, layout);
    const returned = change(record);
    if (returned === null)
      return mayDrop ? 'drop' : { cause: "it returned null, but a queue's step cannot drop" };
    const cause = problemWith(returned);
    if (cause) return { cause };
    const json = JSON.stringify(returned);
    if (json?.[0] !== '{') return { cause: 'what it returned is no object in JSON' };
    return json === before ? 'same' : { json, isExact: before === line };
  } catch (error) {
    return { cause: describeError(error).split('\n')[0] };
  }
}

/** A record that JSON.stringify would have written just so loses nothing by being written whole. */
function store(pass: Pass, index: number, result: Result, isText: boolean): void {
  if (result === 'same') return;
  if (result === 'drop') pass.drop(index);
  else if ('cause' in result) pass.fail(index, result.cause);
  else if (result.isExact && isText)
    pass.editor.replace(pass.start(index), pass.end(index)).text(result.json);
  else writeChanges(pass, index, result.json);
}

export const moduleStep: StepType<string> = {
  reveals: true,
  create(module, { baseDir, mayDrop, advise, inLogCall }) {
    let callee: Callee;
    try {
      callee = { change: loadModule(module, baseDir), mayDrop, exactness: new Exactness() };
    } catch (error) {
      return (pass) => {
        for (const index of pass.chosen) pass.fail(index, describeError(error));
      };
    }
    const limit = inLogCall ? NO_LIMIT : new CallLimit((message) => advise('slow', message));
    return (pass) => {
      const { bytes, chosen, table } = pass;
      const isText = isUtf8(bytes);
      limit.forEach<Result>(chosen, {
        call: (index) =>
          call(callee, bytes.toString('utf8', pass.start(index), pass.end(index)), table.layouts[index]),
        done: (index, result) => store(pass, index, result, isText),
        failed: (index, cause) => pass.fail(index, cause),
      });
    };
  },
};
