// A replay of retained records to a disk sink, beside the same records routed to it from a file.
import { compare, figure, startDaemon, topiclog, wanted, writeConfig } from './harness.js';
import { ALL, diskQueue, fileSource, standardInput, unsplit } from './job.js';
import { outputsComplete, verifyOutputs } from './verify.js';

export default async function replay() {
  if (!wanted('replay')) return;
  const input = unsplit(standardInput());
  const sources = fileSource(input);
  const results = await compare('replay', { ...input, rounds: 3 }, [
    {
      name: 'routed from a file',
      async run(dir) {
        writeConfig(dir, { sources, queues: { all: diskQueue(ALL, ['#']) } });
        const measured = await topiclog(['run', '--once'], dir).finish();
        verifyOutputs(dir, input);
        return measured;
      },
    },
    {
      name: 'replayed',
      async run(dir) {
        const queues = { keep: { bindings: ['#'], retain: { for: '1d' } }, all: diskQueue(ALL, ['none']) };
        writeConfig(dir, { sources, queues });
        await topiclog(['run', '--once'], dir).finish();
        const daemon = await startDaemon(dir);
        const command = topiclog(['replay', '--to', 'all/file'], dir);
        await command.finish();
        await daemon.until(() => outputsComplete(dir, input));
        const measured = { ...daemon.measure(), seconds: (performance.now() - command.began) / 1000 };
        await daemon.stop();
        verifyOutputs(dir, input);
        return measured;
      },
    },
  ]);
  figure("replay, its share of routing's speed", results.replayed.rate / results['routed from a file'].rate);
  figure("replay, the daemon's peak MiB", results.replayed.peakMiB ?? 0, { atMost: 150 });
}
