// The thread that runs the pipeline for a logging app, whenever that app owns the spool.
import { parentPort, workerData } from 'node:worker_threads';
import { Standby } from '../host/app/standby.js';
import { describeError } from '../support/text.js';
import { Mutex } from '../support/wait.js';
import { report, writeNow } from './descriptors.js';
import { DEAD, type Request, type WorkerData } from './worker-protocol.js';

const { config, finished } = workerData as WorkerData;

function announce(count: number): void {
  Atomics.store(finished, 0, count);
  Atomics.notify(finished, 0);
}

// What a module sink prints would otherwise be lost while the app exits.
for (const [stream, descriptor] of [
  [process.stdout, 1],
  [process.stderr, 2],
] as const) {
  stream._writev = (chunks, done) => {
    for (const { chunk, encoding } of chunks) writeNow(descriptor, Buffer.from(chunk, encoding));
    done();
  };
}

process.on('uncaughtException', (error) => {
  report.say(`the delivery thread failed: ${describeError(error)}`);
  process.exit(1);
});
process.on('exit', () => announce(DEAD));

const standby = new Standby(config, { report });
standby.start();

const requests = new Mutex();
parentPort?.on('message', (request: Request) =>
  requests.run(async () => {
    if (request.kind === 'resume') return standby.start();
    await standby.close(request.drainMs).catch((error) => report.say(describeError(error)));
    announce(finished[0] + 1);
  }),
);
