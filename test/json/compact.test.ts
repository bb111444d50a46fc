import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compactJson } from '../../src/json/compact.js';
import { SEEDED } from '../record/support.js';

const compact = (text: string) => compactJson(Buffer.from(text))?.toString();

test.each([
  [
    '\ufeff{\r\n  "id": 9007199254740993,\r\n  "a": "x\\n"\r\n}\r\n',
    '{  "id": 9007199254740993,  "a": "x\\n"}\n',
  ],
  [' [ {"a":1} ,\n{} ] ', '{"a":1}\n{}\n'],
  ['[\n]', ''],
])('%j', (text, lines) => expect(compact(text)).toBe(lines));

test.each(['', '1', '[1]', '[{},]', '[{}', '[[{}]]', '{}\n{}', '{"a":1\n2}', '{"a":"\n"}', '[{}]x'])(
  '%j is refused',
  (text) => {
    expect(compact(text)).toBeUndefined();
  },
);

test('pretty-printed objects lose only their line breaks', () => {
  fc.assert(
    fc.property(fc.array(fc.dictionary(fc.string(), fc.jsonValue()), { maxLength: 3 }), (objects) => {
      const texts = objects.map((object) => JSON.stringify(object, null, 2));
      expect(compact(`[${texts.join(',\n')}]`)).toBe(
        texts.map((text) => `${text.replaceAll('\n', '')}\n`).join(''),
      );
    }),
    { ...SEEDED, numRuns: 300 },
  );
});
