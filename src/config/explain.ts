// Where a key or some input would go, for `route`, a config's `tests:` and the web console.
// The input is framed by its source's own code and read by the real ingest, so the answer is the real one.
import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { Router } from '../exchange/router.js';
import { Ingest } from '../ingest/index.js';
import type { Input } from '../ingest/input.js';
import { Trace } from '../ingest/steps/trace.js';
import { compactJson } from '../json/compact.js';
import { keyProblem } from '../record/key.js';
import { isGlob } from '../sources/file/globs.js';
import { sourceOptions } from '../sources/options.js';
import type { Reporter } from '../support/reporter.js';
import { type Route, routesOf } from './explain-steps.js';
import { realPath } from './paths.js';
import { sourceType } from './plugins.js';
import { unknownName } from './problems.js';
import type { Config, SourceConfig } from './schema.js';

export interface Question {
  text: string;
  /** What `text` is. By default it is input if a source is named or it looks like no key. */
  kind?: 'key' | 'input';
  source?: string;
  /** The file that the input is said to come from. */
  file?: string;
}

/** Text with a blank, JSON, a syslog priority, or Python's `LEVEL:logger:message`. */
const LOOKS_LIKE_INPUT = /\S\s+\S|^\s*(?:[{[]|<\d+>|[A-Z]{3,}:)/;

/** One route for each record. Throws if the question cannot be answered. */
export async function explain(config: Config, question: Question, report: Reporter): Promise<Route[]> {
  const { text, source: name, file } = question;
  const names = Object.keys(config.sources);
  if (name !== undefined && !names.includes(name)) throw new Error(unknownName('source', name, names));
  const router = new Router(config);
  const kind = question.kind ?? (name !== undefined || LOOKS_LIKE_INPUT.test(text) ? 'input' : 'key');
  if (kind === 'key') {
    const problem = keyProblem(text);
    if (problem !== undefined) throw new Error(problem);
    return [router.explainKey(text.trim())];
  }

  const source = name === undefined ? undefined : config.sources[name];
  if (source?.type === 'amqp') {
    const exception = 'one that comes through a named exchange keeps its own routing key';
    report.once('amqp key', `this is the route of a message sent straight to the queue; ${exception}`);
  }
  const input = await frame(source, Buffer.from(text), report);
  if (input.oversized) throw new Error(`it would become a dead letter: ${input.oversized[0].reason}`);
  const options = source ?? sourceOptions.parse({});
  const trace = new Trace();
  const ingest = new Ingest({
    ...config,
    source: options,
    origin: 'the input',
    fields: router.fields,
    report,
    trace,
  });
  const from = (path?: string): Route[] => {
    const log = path === undefined ? undefined : { path, target: realPath(path, config.baseDir) };
    const records = ingest.read(input, { file: path, log });
    const routes = routesOf(records, trace.histories, { config, router, report });
    if (routes.length === 0) throw new Error('the input is blank, and makes no record');
    return routes;
  };
  const files = source && sourceType(source).files?.(source);
  if (!files) return from();
  if (file !== undefined) return from(resolve(config.baseDir, file));
  const [first, ...others] = files.paths;
  if (others.length === 0 && !isGlob(first)) return from(resolve(config.baseDir, first));
  const where = '--file, "file" in a test, or "From the file" in the console';
  if (files.pathFields?.length)
    throw new Error(`source "${name}" takes fields from the file's path; give one (${where})`);
  const answer = from();
  const routing = (routes: Route[]): unknown =>
    routes.map(({ key, queues, rejected }) => [key, queues, rejected]);
  if (isDeepStrictEqual(routing(answer), routing(from('/any/other.log')))) return answer;
  throw new Error(`with source "${name}" the route depends on the file's name; give one (${where})`);
}

async function frame(source: SourceConfig | undefined, bytes: Buffer, report: Reporter): Promise<Input> {
  const stream = await import('../sources/sample.js');
  if (!source) return stream.frameSample(sourceOptions.parse({}), compactJson(bytes) ?? bytes, report);
  const { frameSample } = (await sourceType(source).loadSampleFramer?.()) ?? stream;
  return frameSample({ ...source, encoding: 'utf-8' }, bytes, report);
}
