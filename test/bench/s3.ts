// The s3 sink against SeaweedFS, whose `weed` must be on PATH: a burst in objects of several sizes, and a steady flow.
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { startSeaweedFs } from '../interop/seaweedfs.js';
import {
  type Contender,
  compare,
  figure,
  paced,
  startDaemon,
  topiclog,
  wanted,
  writeConfig,
} from './harness.js';
import { ALL, fileSource, linesOf, standardInput, unsplit } from './job.js';
import { type Expected, numbersIn, verifyNumbers, verifyOutputs } from './verify.js';

const STEADY = { rate: 10_000, seconds: 6 };

export default async function s3() {
  const input = unsplit(standardInput());
  const expected = input.expected.get(ALL) as Expected;
  const server = await startSeaweedFs(); // It also puts the credentials in the environment.
  let runs = 0;

  function prepare(dir: string, sources: object, sink: object) {
    writeConfig(dir, { sources, queues: { all: { bindings: ['#'], sinks: { out: sink } } } });
  }
  function archive(object: object, prefix = '') {
    const folder = `${++runs}/`;
    const sink = { type: 's3', endpoint: server.endpoint, bucket: 'first', prefix: folder + prefix, object };
    async function verify(records = expected.records) {
      const objects = [];
      for (const key of await server.keysIn('first', folder))
        objects.push(gunzipSync(await server.download('first', key)));
      verifyNumbers(folder, numbersIn(objects), { ...expected, records }, prefix === '');
    }
    return { sink, verify };
  }

  const toFile: Contender = {
    name: 'to a file',
    async run(dir) {
      prepare(dir, fileSource(input), { type: 'disk', path: ALL });
      const measured = await topiclog(['run', '--once'], dir).finish();
      verifyOutputs(dir, input);
      return measured;
    },
  };
  const toS3 = (name: string, size: string, prefix?: string): Contender => ({
    name,
    async run(dir) {
      const { sink, verify } = archive({ size }, prefix);
      prepare(dir, fileSource(input), sink);
      const measured = await topiclog(['run', '--once'], dir).finish();
      await verify();
      return measured;
    },
  });
  const steadily = (
    name: string,
    make: () => { sink: object; verify(records: number): unknown },
  ): Contender => ({
    name,
    async run(dir) {
      const { sink, verify } = make();
      const [path, lines] = [join(dir, 'in.log'), linesOf(input)];
      const records = Math.min(input.records, STEADY.rate * STEADY.seconds);
      writeFileSync(path, '');
      prepare(dir, fileSource({ ...input, path }), sink);
      const daemon = await startDaemon(dir);
      await paced(records, STEADY.rate, (from, to) => appendFileSync(path, lines(from, to)), 10);
      const measured = { ...daemon.measure(), seconds: daemon.usage().cpuSeconds };
      await daemon.stop();
      await topiclog(['run', '--once'], dir).finish();
      await verify(records);
      return measured;
    },
  });

  try {
    if (wanted('a burst')) {
      const results = await compare('a burst', { ...input, rounds: 1 }, [
        toFile,
        toS3('objects of 8 MiB', '8MiB'),
        toS3('objects of 64 MiB', '64MiB'),
        toS3('one object', '1GiB'),
        toS3('a prefix for each system and level', '64MiB', '{system}/{level}'),
      ]);
      figure("S3's share of a file's speed", results['objects of 64 MiB'].rate / results['to a file'].rate);
      const growth = results['one object'].peakMiB / results['objects of 8 MiB'].peakMiB;
      figure('one object, times the memory of small ones', growth, { atMost: 1.2 });
    }
    if (wanted('a steady flow')) {
      await compare('a steady flow of 10,000 records a second, in CPU seconds', { records: 0, rounds: 1 }, [
        steadily('waiting for a large object', () => archive({ size: '1GiB' })),
        steadily('an object each second', () => archive({ every: '1s' })),
      ]);
    }
  } finally {
    await server.stop();
  }
}
