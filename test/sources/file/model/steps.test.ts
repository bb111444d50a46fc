// The model's rotations are atomic. Here the source also looks between the single steps of one of winston's.
import * as fs from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { Random } from '../../../simulation/random.js';
import { scratch } from '../../../support/index.js';
import { Harness, numbered, range } from '../harness.js';
import { tick } from './logger.js';

const SEEDS = Number(process.env.STEP_SEEDS ?? 8);
/** Seeds that have found faults. */
const REGRESSIONS = [23, 62, 95];
const ROTATIONS = 5;

/** What winston does with `tailable` and `zippedArchive`. */
function* winston(dir: string) {
  const at = (name: string) => join(dir, name);
  for (let n = 0; n <= ROTATIONS; n++) {
    yield fs.writeFileSync(at('app.log'), '');
    yield fs.appendFileSync(at('app.log'), numbered(100 * n, 100 * n + 50));
    yield fs.appendFileSync(at('app.log'), numbered(100 * n + 50, 100 * n + 100));
    if (n === ROTATIONS) return;
    yield fs.writeFileSync(at('app.log.gz'), '');
    yield fs.writeFileSync(at('app.log.gz'), gzipSync(fs.readFileSync(at('app.log'))));
    yield fs.rmSync(at('app.log'));
    for (let age = n; age >= 0; age--)
      yield fs.renameSync(at(`app${age || ''}.log.gz`), at(`app${age + 1}.log.gz`));
  }
}

test.each(['app.log', '*.log', '*.log*'])('keeps the order at any step, with paths %s', async (glob) => {
  const failures: string[] = [];
  for (const seed of [...range(0, SEEDS), ...REGRESSIONS]) {
    const random = new Random(seed);
    const [dir, clock] = [scratch(), scratch()];
    const source = new Harness(dir, { paths: [glob] });
    const share = random.pick([0.05, 0.15, 0.4]);
    const looks: string[] = [];
    await source.once();
    for (const _ of winston(dir)) {
      tick(clock);
      if (!random.chance(share)) continue;
      await source.once();
      looks.push(`${fs.readdirSync(dir)}: ${source.lines.length}`);
    }
    await source.once();
    if (String(source.numbers) !== String(range(0, 100 * ROTATIONS + 100)))
      failures.push(
        `seed ${seed}: ${source.numbers.filter((n) => n % 100 === 0)} ${source.lines.length} gaps ${source.gaps} after ${looks.join(' | ')}`,
      );
  }
  expect(failures).toEqual([]);
});
