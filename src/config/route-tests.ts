// Whether a config's own tests hold.
import { isDeepStrictEqual } from 'node:util';
import { FieldFinder } from '../json/field-finder.js';
import type { Path } from '../support/data.js';
import type { Reporter } from '../support/reporter.js';
import { describeError } from '../support/text.js';
import { explain } from './explain.js';
import type { Route } from './explain-steps.js';
import { quote } from './problems.js';
import type { Config, RouteTest } from './schema.js';

interface Failure {
  cause: string;
  /** What becomes of the test's record, if that is the cause. */
  route?: Route;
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
      (routes) => routes.map((route) => mismatch(test, route)).find(Boolean),
      (error) => ({ cause: describeError(error) }),
    );
    if (failure) yield { ...failure, name: quote(test.name ?? index + 1), path: ['tests', index] };
  }
}

function mismatch({ key, queues, fields }: RouteTest, route: Route): Failure | undefined {
  const last = route.steps?.at(-1);
  if (last && route.record === undefined) {
    const isExpected = last.outcome === 'dropped' && key === undefined && !fields && queues?.length === 0;
    const fate = last.outcome === 'dropped' ? 'drops the record' : 'makes the record a dead letter';
    return isExpected ? undefined : { cause: `${last.step} ${fate}`, route };
  }
  if (key !== undefined && key !== route.key) return { cause: `expected the key ${key}, not ${route.key}` };
  const list = (names: string[]): string => `[${[...new Set(names)].sort().join(', ')}]`;
  const actual = list(route.queues.map(({ name }) => name));
  if (queues && list(queues) !== actual)
    return { cause: `expected ${route.key} to reach ${list(queues)}, not ${actual}`, route };
  const wrong = wrongFields(fields ?? {}, route.record ?? '{}');
  return wrong.length > 0 ? { cause: `expected ${wrong.join('; ')}`, route } : undefined;
}

/** `null` also stands for a field that is missing. */
function wrongFields(expected: Readonly<Record<string, unknown>>, record: string): string[] {
  const bytes = Buffer.from(record);
  const finder = new FieldFinder(Object.keys(expected));
  finder.scan(bytes, 0);
  return Object.entries(expected).flatMap(([name, value]) => {
    const field = finder.field(name);
    const json = finder.has(field) ? bytes.toString('utf8', field.start, field.end) : undefined;
    if (isDeepStrictEqual(JSON.parse(json ?? 'null'), value)) return [];
    return `${name} to be ${value === null ? 'missing' : JSON.stringify(value)}, but it is ${json ?? 'missing'}`;
  });
}
