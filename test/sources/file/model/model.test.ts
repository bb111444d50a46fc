// SEEDS=20000 runs more seeds, and FIRST_SEED=n SEEDS=1 runs one again and tells its story.
import { expect, test } from 'vitest';
import '../../../../src/sources/file/follow.js';
import { dropRoot } from '../harness.js';
import { Model } from './model.js';

const SEEDS = Number(process.env.SEEDS ?? 300);
const FIRST_SEED = Number(process.env.FIRST_SEED ?? 0);

test(`gives every line once and in order in ${SEEDS} seeds`, { timeout: 60_000 + SEEDS * 1000 }, async () => {
  dropRoot();
  const failures: string[] = [];
  for (let seed = FIRST_SEED; seed < FIRST_SEED + SEEDS; seed++) {
    const model = new Model(seed);
    await model.run().catch((error) => {
      failures.push(`seed ${seed}: ${error.message} (${model.story[0]})`);
      if (SEEDS === 1) console.error(model.story.join('\n'), error);
    });
  }
  expect(failures).toEqual([]);
});
