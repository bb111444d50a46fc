import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Expression, UNMATCHED } from '../../../src/ingest/decode/pattern/expression.js';
import { SEEDED } from '../../record/support.js';

const ATOMS = String.raw`a b a b . [ab] [^a] [\]|(] \w \x61 \u0062 \( \| \\ { \1`.split(' ');
const quantifier = fc.constantFrom('', '', '', '', '?', '??', '*', '+', '+?', '{2}', '{1,2}');

/** Each `(?<>` is given its name afterwards. */
const { choice } = fc.letrec<{ choice: string; term: string }>((tie) => ({
  choice: fc
    .array(fc.array(tie('term'), { maxLength: 4 }), { minLength: 1, maxLength: 2 })
    .map((branches) => branches.map((terms) => terms.join('')).join('|')),
  term: fc.oneof(
    { maxDepth: 2 },
    fc.tuple(fc.constantFrom(...ATOMS), quantifier).map((parts) => parts.join('')),
    fc.constantFrom('^', '$', '\\b', 'a', 'b'),
    fc
      .tuple(fc.constantFrom('(?<>', '(?<>', '(?<>', '(', '(?:', '(?='), tie('choice'), quantifier)
      .map(([opening, inside, after]) => `${opening}${inside})${after}`),
  ),
}));

test("a group's offsets are those that the engine gives under its d flag", () => {
  const texts = fc.array(fc.string({ unit: fc.constantFrom(...'aaabb(|\\{ '), maxLength: 7 }), {
    minLength: 8,
  });
  let compared = 0;
  fc.assert(
    fc.property(choice, texts, (shape, lines) => {
      let count = 0;
      const source = shape.replaceAll('(?<>', () => `(?<g${count++}>`);
      const [expression, model] = [new Expression(source), new RegExp(source, 'd')];
      for (const line of lines) {
        const spans = new Int32Array(2 * count);
        const wanted = model.exec(line)?.indices;
        expect(expression.match(line, 0, spans, 0)).toBe(wanted !== undefined);
        if (!wanted?.groups) continue;
        const found = expression.names.map((name, slot) => [
          name,
          spans[2 * slot] === UNMATCHED ? undefined : [spans[2 * slot], spans[2 * slot + 1]],
        ]);
        expect(Object.fromEntries(found)).toEqual({ ...wanted.groups });
        compared++;
      }
    }),
    { ...SEEDED, numRuns: 600 },
  );
  expect(compared).toBeGreaterThan(1000);
});
