// Whether a config's own tests hold.
import type { Explanation } from '../exchange/explanation.js';
import type { Path } from '../support/data.js';
import type { Reporter } from '../support/reporter.js';
import { describeError } from '../support/text.js';
import { explain } from './explain.js';
import { quote } from './problems.js';
import type { Config, RouteTest } from './schema.js';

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
    const { key, record, source, file } = test;
    const text = typeof record === 'string' ? record : record ? JSON.stringify(record) : String(key);
    const kind = record === undefined ? 'key' : 'input';
    const failure = await explain(config, { text, kind, source, file }, report).then(
      (explanations) => explanations.map((explanation) => mismatch(test, explanation)).find(Boolean),
      (error) => ({ cause: describeError(error) }),
    );
    if (failure) yield { ...failure, name: quote(test.name ?? index + 1), path: ['tests', index] };
  }
}

function mismatch({ key, queues }: RouteTest, explanation: Explanation): Failure | undefined {
  if (key !== undefined && key !== explanation.key)
    return { cause: `expected the key ${key}, not ${explanation.key}` };
  const list = (names: string[]): string => `[${[...new Set(names)].sort().join(', ')}]`;
  const [expected, actual] = [list(queues), list(explanation.queues.map(({ name }) => name))];
  if (expected === actual) return undefined;
  return { cause: `expected ${explanation.key} to reach ${expected}, not ${actual}`, explanation };
}
