// SEEDS=20000 runs more seeds, and FIRST_SEED=n SEEDS=1 runs one again and tells its story.
import { expect, test } from 'vitest';
import '../../../../src/sources/file/follow.js';
import { dropRoot, range } from '../harness.js';
import { Model } from './model.js';

const SEEDS = Number(process.env.SEEDS ?? 300);
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 0);
/** Seeds that have found faults. A run with the default seeds has them too. */
const REGRESSIONS = process.env.SEEDS
  ? []
  : [3627, 6327, 8141, 8305, 8501, 11565, 11619, 13010, 16075, 16201, 19070, 19272];

test(`gives every line once and in order in ${SEEDS} seeds`, { timeout: 60_000 + SEEDS * 1000 }, async () => {
  dropRoot();
  const failures: string[] = [];
  for (const seed of [...range(FIRST_SEED, FIRST_SEED + SEEDS), ...REGRESSIONS]) {
    const model = new Model(seed);
    await model.run().catch((error) => {
      failures.push(`seed ${seed}: ${error.message} (${model.story[0]})`);
      if (SEEDS === 1) console.error(model.story.join('\n'), error);
    });
  }
  expect(failures).toEqual([]);
});
