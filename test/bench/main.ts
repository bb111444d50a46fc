// npm run bench -- [SUITE…] [--only TITLE] [--rounds 5] [--scale 1] [--records N]
import { cpus } from 'node:os';
import { cleanUp, missed, settings } from './harness.js';

/** Each is a file in this folder, whose default export runs it. */
const SUITES = [
  'steady',
  'latency',
  'app',
  'routing',
  'network',
  'protocols',
  'formats',
  'mask',
  'parsing',
  'queues',
  'windows',
  'interfaces',
  'shapes',
  'steps',
  'startup',
  'scale',
  'backlog',
  'search',
  'replay',
  'pino',
  'winston',
  'admin',
  'amqp',
  's3',
  'consume',
];
const ONLY_BY_NAME = ['soak'];

const known = [...SUITES, ...ONLY_BY_NAME];
const unknown = settings.suites.find((suite) => !known.includes(suite));
if (unknown) throw new Error(`there is no suite "${unknown}"; there are ${known.join(', ')}`);

console.log(`Node ${process.version}, ${cpus().length} cores of ${cpus()[0].model}`);
for (const suite of settings.suites.length > 0 ? settings.suites : SUITES) {
  const began = performance.now();
  try {
    await (await import(`./${suite}.js`)).default();
  } catch (error) {
    console.error(error);
    missed.push(`the suite ${suite} failed`);
    process.exitCode = 1;
  }
  await cleanUp();
  console.log(`\n(${suite} took ${Math.round((performance.now() - began) / 1000)} s)`);
}
console.log(missed.length > 0 ? `\nMissed:\n  ${missed.join('\n  ')}` : '\nEvery target was met.');
process.exit(); // A suite that failed may have left a server open.
