// The options on the simulation's disk and clock: kills, power loss and failing writes change nothing that comes out.
import { expect, test } from 'vitest';
import createDiskSink from '../../sinks/disk/index.js';
import type { DiskSinkOptions } from '../../sinks/disk/options.js';
import { Pipeline } from '../../src/pipeline/pipeline.js';
import { keyingOptions } from '../../src/record/options.js';
import { Reporter } from '../../src/support/reporter.js';
import { sleep } from '../../src/support/wait.js';
import { Clock } from '../simulation/clock.js';
import { FakeDisk, NO_FAULTS } from '../simulation/fake-disk.js';
import { Random } from '../simulation/random.js';
import { ndjson, scratch } from '../support/index.js';
import { configIn } from '../support/pipeline.js';
import { alerted, limited, randomEntries } from './model.js';
import { openQueue, T0 } from './support.js';

const SEEDS = Number(process.env.SEEDS ?? 12);
const FAULTS = { crash: 0.01, error: 0.01, syncError: 0.05, short: 0.2, stall: 0.02 };
const OPTIONS = {
  dedupe: { by: 'g', for: '100ms' },
  throttle: { by: 'g', max: 5, per: '1s' },
  alert: { by: 'g', count: 6, within: '1s', cooldown: '2s' },
};

async function simulate(seed: number, dir: string) {
  const random = new Random(seed);
  const clock = new Clock(Date.UTC(2030, 0, 1));
  const disk = new FakeDisk(clock, random);
  const entries = randomEntries(random, 300, [T0]);
  const queues = Object.entries(OPTIONS).map(([name, option]) => [
    name,
    { bindings: ['#'], [name]: option, sinks: { file: { type: 'disk', path: `/${name}/out.log` } } },
  ]);
  const config = configIn(dir, { spool: { minFree: 1000 }, queues: Object.fromEntries(queues) });

  /** Reads on from the checkpoint. The last life then waits for its summaries, which no one asks for. */
  async function live(quota: number) {
    const pipeline = await Pipeline.open(config, {
      disk,
      report: new Reporter(() => {}),
      openSink: async (options, context) => createDiskSink(options as DiskSinkOptions, context),
    });
    const source = await new Promise<Parameters<Parameters<Pipeline['sources']['attach']>[2]>[0]>((resolve) =>
      pipeline.sources.attach('log', keyingOptions.parse({}), async (context) => {
        resolve(context);
        return { stop: async () => {} };
      }),
    );
    let position = (source.checkpoints.get('position') as number | undefined) ?? 0;
    for (const end = Math.min(entries.length, position + quota); position < end; ) {
      const chosen = entries.slice(position, position + random.between(1, 20));
      position += chosen.length;
      source.accept({ bytes: Buffer.from(ndjson(chosen)) }, { checkpoints: { position } }).catch(() => {});
      await sleep(random.between(1, 100));
    }
    await sleep(quota === Infinity ? 20_000 : random.pick([1, 500, 6000]));
    return pipeline.status().sinks;
  }

  let sinks: Awaited<ReturnType<typeof live>> | undefined;
  await clock.rule(
    () => random.next(),
    async () => {
      for (let lives = random.between(1, 6); lives >= 0; lives--) {
        disk.faults = lives > 0 ? FAULTS : NO_FAULTS;
        sinks = undefined;
        live(lives > 0 ? random.between(10, 90) : Infinity).then(
          (status) => (sinks = status),
          () => (sinks = {}), // A start may fail on a failing disk.
        );
        await clock.runUntil(() => sinks !== undefined || disk.crashed, 120_000);
        disk.restart(random.pick(['kill', 'power loss'] as const));
      }
    },
  );
  const outputOf = (name: string) =>
    disk
      .filesIn(`/${name}`)
      .flatMap(([, file]) => String(file.cached.view()).split('\n').slice(0, -1))
      .map((line) => JSON.parse(line));

  expect(outputOf('dedupe')).toEqual(limited(entries, 1, 100));
  expect(outputOf('throttle')).toEqual(limited(entries, 5, 1000));
  const { alerts, summed } = alerted(entries, 6, 1000, 2000);
  const fired = outputOf('alert').filter(({ summary }) => !summary);
  expect(fired.map(({ g, sample, first }) => [g, sample.n, Date.parse(first)])).toEqual(alerts);
  expect(outputOf('alert').reduce((sum, { count }) => sum + count, 0)).toBe(
    6 * alerts.length + summed.length,
  );
  expect(Object.values(sinks ?? {}).map(({ delivered, dropped }) => delivered + dropped)).toEqual([
    300, 300, 300,
  ]);
}

test('no crash loses or doubles a count, an alert or a summary', {
  timeout: 60_000 + SEEDS * 1000,
}, async () => {
  // Loading code takes real time, which the simulated clock would not wait for.
  await (await openQueue(OPTIONS)).close();
  const dir = scratch();
  for (let seed = 1; seed <= SEEDS; seed++)
    await simulate(seed, dir).catch((cause) => Promise.reject(new Error(`seed ${seed}`, { cause })));
});
