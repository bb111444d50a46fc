// The thread that runs the pipelines of a logging app, for the spools that the app owns.
import { Writable } from 'node:stream';
import { parentPort, workerData } from 'node:worker_threads';
import { describeError } from '../../support/text.js';
import { Mutex } from '../../support/wait.js';
import { report, writeNow } from './descriptors.js';
import { Supervisor } from './supervisor.js';
import { DEAD, type Request, type Standby, type WorkerData, withoutPreloads } from './worker-protocol.js';

const { done } = workerData as WorkerData;

function announce(count: number): void {
  Atomics.store(done, 0, count);
  Atomics.notify(done, 0);
}

// A worker's own streams pass through the app's event loop, so what a module sink prints at exit would be lost.
for (const [index, stream] of [process.stdout, process.stderr].entries()) {
  const direct = new Writable({
    write(chunk: Buffer, _, written) {
      writeNow(index === 0 ? 1 : 2, chunk);
      written();
    },
  });
  stream.write = direct.write.bind(direct);
}

process.on('uncaughtException', (error) => {
  report.say(`the delivery thread failed: ${describeError(error)}`);
  process.exit(1);
});
process.on('exit', () => announce(DEAD));

/** By their configs' fingerprints. Each takes its own requests in turn, and waits for no other. */
const jobs = new Map<string, { supervisor: Supervisor; requests: Mutex }>();
let received = 0;
let allDone: Promise<unknown> = Promise.resolve();

function carryOut(request: Request, number: number): Promise<void> {
  const { config, env } = request;
  const job = jobs.get(config.fingerprint) ?? {
    supervisor: new Supervisor(config, { report, printsOwnRecords: true }),
    requests: new Mutex(),
  };
  if (!jobs.has(config.fingerprint)) Object.assign(process.env, withoutPreloads(env));
  jobs.set(config.fingerprint, job);
  return job.requests.run(async () => {
    if (request.kind === 'start')
      job.supervisor.start(() => parentPort?.postMessage({ request: number } satisfies Standby));
    else await job.supervisor.close(request.drainMs).catch((error) => report.say(describeError(error)));
  });
}

parentPort?.on('message', (request: Request) => {
  const number = ++received;
  allDone = Promise.all([allDone, carryOut(request, number)]).then(() => announce(number));
});
