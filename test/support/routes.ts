// For comparing what `route` says with what is delivered. Each route is "queue key".
import { linesOf, runCli } from './index.js';

const sinks = (name: string) => ({ file: { type: 'disk', path: `${name}.out`, includeKey: true } });
export const QUEUES = {
  queues: {
    core: { bindings: 'core.#', sinks: sinks('core') },
    errors: { bindings: '*.error.*', sinks: sinks('errors') },
    slow: { bindings: '#', where: { ms: { gte: 500 } }, sinks: sinks('slow') },
    rest: { sinks: sinks('rest') },
  },
  unrouted: 'rest',
};

export const ROUTE_SAMPLES = [
  '{"level":50,"ms":900}',
  '{"system":"core","x":NaN}',
  'ERROR:root:x',
  '{\n "level": 40\n}',
  'a.b.c',
];

export const deliveredRoutes = (cwd: string) =>
  Object.keys(QUEUES.queues)
    .flatMap((queue) => linesOf(cwd, `${queue}.out`).map((line) => `${queue} ${JSON.parse(line).logKey}`))
    .sort();

export async function routesSaid(cwd: string, samples: string[], flags: string[] = []) {
  const runs = await Promise.all(
    samples.map((text) => runCli(['route', '--json', '--source', 'in', ...flags, text], { cwd })),
  );
  return runs
    .flatMap(({ stdout }) => stdout.trim().split('\n'))
    .map((line) => JSON.parse(line))
    .flatMap(({ key, queues }) => queues.map(({ name }) => `${name} ${key}`))
    .sort();
}
