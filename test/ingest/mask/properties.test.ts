import fc from 'fast-check';
import { expect, test } from 'vitest';
import { lineOf, readerWith, SEEDED } from '../../record/support.js';

const RULES = ['email', 'card', 'bearer', 'jwt', 'ip', { pattern: 'sk_\\S+' }];
const RUNS = { ...SEEDED, numRuns: 400 };
const { read } = readerWith({ source: { steps: [{ mask: RULES }] } });

/** Some text before and after masking. */
type Both = [string, string];
const same = (text: string): Both => [text, text];
const joined = (parts: Both[], separator = ''): Both => [
  parts.map(([before]) => before).join(separator),
  parts.map(([, after]) => after).join(separator),
];
const within = (opening: string, both: Both, closing: string) => joined([same(opening), both, same(closing)]);

const SECRETS = [
  'ann@example.com',
  'zoë+1@mail.example.de',
  '4111 1111 1111 1111',
  '378282246310005',
  '10.0.0.1',
  '2001:db8::1',
  'eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln',
  'sk_é/😀',
];
const HARMLESS = [
  '',
  'a',
  '"',
  '\\',
  '\\n',
  '日😀',
  '4111111111111112',
  '1.2.3',
  '12:34:56',
  'a@b',
  '{"a":1}',
];

const unitEscape = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
/** The inside of a JSON string, in which each character has any of its spellings. */
const spell = (text: string, picks: number[]) =>
  Array.from(text, (character, at) => {
    const pick = picks[at % picks.length];
    if (pick === 0) return character.replace(/[\s\S]/g, unitEscape);
    return pick === 1 && character === '/' ? '\\/' : JSON.stringify(character).slice(1, -1);
  }).join('');

const picks = fc.array(fc.nat(5), { minLength: 1, maxLength: 4 });
const word = fc.oneof(
  fc.tuple(fc.constantFrom(...SECRETS), picks).map(([text, how]): Both => [spell(text, how), '[Redacted]']),
  picks.map((how) => within(spell('Bearer ', how), [spell('a/b=', how), '[Redacted]'], '')),
  fc.tuple(fc.constantFrom(...HARMLESS), picks).map(([text, how]) => same(spell(text, how))),
);
const text = fc
  .tuple(fc.array(word, { maxLength: 4 }), fc.constantFrom(' , ', '\\n', '\\u0009;\\t'))
  .map(([words, separator]) => within('"', joined(words, separator), '"'));

const { object } = fc.letrec<{ value: Both; object: Both }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    text,
    fc.constantFrom(same(' 1.50 '), same('1798887908922'), same('null')),
    tie('object'),
    fc.array(tie('value'), { maxLength: 3 }).map((values) => within('[', joined(values, ', '), ']')),
  ),
  object: fc
    .array(fc.oneof(tie('value'), fc.constant<Both>(['4111111111111111', '"[Redacted]"'])), { maxLength: 3 })
    .map((values) =>
      within(
        '{',
        joined(
          values.map((value, at) => within(`"f${at}":`, value, '')),
          ',',
        ),
        '}',
      ),
    ),
}));

test('exactly the secrets are replaced, however they are escaped, and no other byte changes', () => {
  fc.assert(
    fc.property(fc.array(object, { minLength: 1, maxLength: 3 }), (records) => {
      const lines = read(records.map(([before]) => lineOf(before)).join('')).lines;
      expect(lines).toEqual(records.map(([, after]) => after));
    }),
    RUNS,
  );
});

test('so they are in JSON inside a string, which stays valid, up to three levels in', () => {
  const { read } = readerWith({ source: { steps: [{ mask: RULES.slice(0, -1) }] } });
  const wrap = (json: string, levels: number): string =>
    levels === 0 ? json : wrap(JSON.stringify({ body: json }), levels - 1);
  fc.assert(
    fc.property(object, fc.integer({ min: 1, max: 3 }), ([record], levels) => {
      expect(read(lineOf(wrap(record, levels))).lines).toEqual([wrap(read(lineOf(record)).lines[0], levels)]);
    }),
    RUNS,
  );
});

test.each(['a+', '^b.', '(?<=é).', '[^a]$', '\\w*', '"', '(?i)A😀?'])(
  'the pattern %s agrees with replace on the parsed object',
  (pattern) => {
    const { read } = readerWith({ source: { steps: [{ mask: { pattern } }] } });
    const expression = new RegExp(pattern.replace('(?i)', ''), pattern.startsWith('(?i)') ? 'giu' : 'gu');
    const strings = fc.string({ unit: fc.constantFrom(...'aabAé"\n /'), maxLength: 8 });
    const hide = (value: string) => value.replace(expression, (found) => found && '[Redacted]');
    fc.assert(
      fc.property(fc.array(strings, { maxLength: 4 }), picks, (values, how) => {
        const ended = pattern.includes('😀')
          ? values.map((value) => value.replaceAll(/a/gi, '$&😀'))
          : values;
        const [line] = read(`{"":[${ended.map((value) => `"${spell(value, how)}"`)}]}\n`).lines;
        expect(JSON.parse(line)).toEqual({ '': ended.map(hide) });
      }),
      { ...SEEDED, numRuns: 200 },
    );
  },
);

test('any mix of secrets, quotes and backslashes stays a valid record with the same fields', () => {
  const piece = fc.constantFrom(
    ...SECRETS,
    '4111111111111111',
    ...'\\ \\ \\ " ": : , } n u u00 x4 \n \ud83d Bearer'.split(' '),
    ' ',
  );
  const mix = fc.array(piece, { maxLength: 10, size: 'max' }).map((pieces) => pieces.join(''));
  fc.assert(
    fc.property(mix, mix, (name, value) => {
      const masked = JSON.parse(read(lineOf({ [name]: value, last: 1 })).lines[0]);
      expect(Object.values(masked)).toEqual([expect.any(String), 1]);
    }),
    SEEDED,
  );
});
