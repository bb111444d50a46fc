// SEEDS=100000 runs more seeds, and FIRST_SEED=n SEEDS=1 runs one again.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { afterAll, expect, it, vi } from 'vitest';
import { ROOT } from '../support/index.js';
import { Simulation } from './simulation.js';

// zlib's streams finish on other threads, at times that no seed controls.
vi.mock('node:zlib', async (original) => {
  const zlib = await original<typeof import('node:zlib')>();
  const { Transform } = await import('node:stream');
  const createGzip = () =>
    new Transform({
      transform: (chunk, _, done) => done(null, zlib.gzipSync(chunk)),
      flush: (done) => done(null, zlib.gzipSync('')), // An empty file gives a valid stream too.
    });
  return { ...zlib, createGzip };
});

const PRODUCT_FRAME = /\/((?:src|sinks)\/\w+\/[\w-]+\.ts:\d+):/;
const SEEDS = Number(process.env.SEEDS ?? 400);
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 0);

it(`keeps its promises in ${SEEDS} seeds`, { timeout: 60_000 + SEEDS * 500 }, async () => {
  const failures: string[] = [];
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
    const simulation = new Simulation(seed);
    await simulation.run().catch((error) => {
      failures.push(`seed ${seed}: ${error.message}`);
      if (SEEDS === 1)
        console.error(
          simulation.story.join('\n'),
          simulation.disk.filesIn('/logs').map(([path, file]) => `${path} ${file.cached.size}`),
          error,
        );
    });
  }
  expect(failures).toEqual([]);
});

it('tells the same story for the same seed', async () => {
  for (let seed = 0; seed < 20; seed++) {
    const twins = [new Simulation(seed), new Simulation(seed)];
    for (const simulation of twins) await simulation.run();
    expect(twins[0].story).toEqual(twins[1].story);
  }
});

/** Every call that syncs a file or folder through `Disk`, as `file:line`. */
const syncCalls = globSync(['src/{spool,delivery,pipeline}/*.ts', 'src/support/disk.ts', 'sinks/disk/*.ts'], {
  cwd: ROOT,
})
  .sort()
  .flatMap((file) =>
    readFileSync(join(ROOT, file), 'utf8')
      .split('\n')
      .flatMap((line, index) => (/(?<!handle)\.sync(Directory)?\(/.test(line) ? `${file}:${index + 1}` : [])),
  );

/** Runs a seed with crashes aimed just after one call's syncs, and tells whether the promises held. */
function holds(seed: number, call: string, omitted: boolean) {
  const simulation = new Simulation(seed);
  simulation.disk.trial = { omitted, covers: () => new Error().stack?.match(PRODUCT_FRAME)?.[1] === call };
  return simulation.run().then(
    () => true,
    () => false,
  );
}

/**
 * By file, seeds that have shown one of its syncs to be needed. They are tried first, only to shorten the search.
 * A change to the product can make them useless; KEEP_SEEDS=1 stores those that the search then finds.
 */
const HINTS = join(ROOT, 'test/simulation/telling-seeds.json');
const hints: Record<string, number[]> = JSON.parse(readFileSync(HINTS, 'utf8'));
const found: typeof hints = {};
afterAll(() => {
  if (process.env.KEEP_SEEDS) writeFileSync(HINTS, `${JSON.stringify({ ...hints, ...found })}\n`);
});

it.each(syncCalls)('breaks a promise without the sync at %s', { timeout: 600_000 }, async (call) => {
  const [file] = call.split(':');
  for (const seed of [...(hints[file] ?? []), ...Array(10_000).keys()]) {
    if (await holds(seed, call, true)) continue;
    expect(await holds(seed, call, false), `seed ${seed} fails even with the sync`).toBe(true);
    found[file] = [...new Set([...(found[file] ?? []), seed])];
    return;
  }
  expect.fail('no seed shows that it is needed');
});
