// Where a key or a record goes under a config, and whether the config's own tests hold.
import { explainRoute } from '../exchange/explain.js';
import type { Explanation } from '../exchange/router.js';
import { Levels } from '../record/levels.js';
import { wrapText } from '../record/wrap.js';
import type { Reporter } from '../support/reporter.js';
import { describeError } from '../support/text.js';
import type { Path } from './data.js';
import { quote, unknownName } from './problems.js';
import type { Config, RouteTest } from './schema.js';

/** Unless `isRecord`, text with no blank in it is a key. Throws if the text or the source's name will not do. */
export async function explain(
  config: Config,
  text: string,
  report: Reporter,
  sourceName?: string,
  isRecord = false,
): Promise<Explanation> {
  const sources = Object.keys(config.sources);
  if (sourceName !== undefined && !sources.includes(sourceName)) {
    throw new Error(unknownName('source', sourceName, sources));
  }
  const source = sourceName === undefined ? undefined : config.sources[sourceName];
  let record = text;
  if (source && source.format !== 'auto' && /[\s={]/.test(text)) {
    const { createFramer } = await import('../sources/framing/index.js');
    const framer = createFramer({ ...source, encoding: 'utf-8' }, { origin: 'the record' }, report);
    record = `${framer.push(Buffer.from(`${text}\n`)).bytes}${framer.end().bytes}`.trim();
  }
  if (isRecord && !/^\s*\{|\S\s+\S/.test(record))
    record = wrapText(record, new Levels({ ...config.levels, ...source?.levels }));
  return explainRoute(config, record, source);
}

interface Failure {
  cause: string;
  /** How the test's record is routed, if that is the cause. */
  explanation?: Explanation;
}

/** The config's tests that fail. One without a name is called by its number. */
export async function* failedTests(
  config: Config,
  report: Reporter,
): AsyncGenerator<Failure & { name: string; path: Path }> {
  for (const [index, test] of config.tests.entries()) {
    const failure = await failureOf(test, config, report);
    if (failure) yield { ...failure, name: quote(test.name ?? index + 1), path: ['tests', index] };
  }
}

async function failureOf(
  { key, record, source, queues }: RouteTest,
  config: Config,
  report: Reporter,
): Promise<Failure | undefined> {
  const text = typeof record === 'string' ? record : record ? JSON.stringify(record) : String(key);
  let explanation: Explanation;
  try {
    explanation = await explain(config, text, report, source, record !== undefined);
  } catch (error) {
    return { cause: describeError(error) };
  }
  if (key !== undefined && key !== explanation.key)
    return { cause: `expected the key ${key}, not ${explanation.key}` };
  const list = (names: string[]): string => `[${[...new Set(names)].sort().join(', ')}]`;
  const [expected, actual] = [list(queues), list(explanation.queues.map(({ name }) => name))];
  if (expected === actual) return undefined;
  return { cause: `expected ${explanation.key} to reach ${expected}, not ${actual}`, explanation };
}
