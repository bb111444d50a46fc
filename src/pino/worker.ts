// The thread that runs the pipeline for a logging app, whenever that app owns the spool.
import { Writable } from 'node:stream';
import { parentPort, workerData } from 'node:worker_threads';
import { Supervisor } from '../host/app/supervisor.js';
import { describeError } from '../support/text.js';
import { Mutex } from '../support/wait.js';
import { report, writeNow } from './descriptors.js';
import { DEAD, type Request, type WorkerData } from './worker-protocol.js';

const { config, finished } = workerData as WorkerData;

function announce(count: number): void {
  Atomics.store(finished, 0, count);
  Atomics.notify(finished, 0);
}

// A worker's own streams pass through the app's event loop, so what a module sink prints at exit would be lost.
for (const [index, stream] of [process.stdout, process.stderr].entries()) {
  const direct = new Writable({
    write(chunk: Buffer, _, done) {
      writeNow(index === 0 ? 1 : 2, chunk);
      done();
    },
  });
  stream.write = direct.write.bind(direct);
}

process.on('uncaughtException', (error) => {
  report.say(`the delivery thread failed: ${describeError(error)}`);
  process.exit(1);
});
process.on('exit', () => announce(DEAD));

const supervisor = new Supervisor(config, { report });
supervisor.start();

const requests = new Mutex();
parentPort?.on('message', (request: Request) =>
  requests.run(async () => {
    if (request.kind === 'resume') return supervisor.start();
    await supervisor.close(request.drainMs).catch((error) => report.say(describeError(error)));
    announce(finished[0] + 1);
  }),
);
