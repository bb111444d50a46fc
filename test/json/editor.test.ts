import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Editor, setFields } from '../../src/json/editor.js';
import { forEachField } from '../../src/json/top-fields.js';
import { objectTexts, SEEDED } from '../record/support.js';

test.each([
  ['{}', '{"logKey":"a\\"b","logId":7}'],
  ['{"n":1.0 } \n', '{"n":1.0 ,"logKey":"a\\"b","logId":7} \n'],
  [
    '{"logKey":{},"o":{"logId":1},"log\\u004bey":2}',
    '{"logKey":"a\\"b","o":{"logId":1},"log\\u004bey":"a\\"b","logId":7}',
  ],
])('%j', (record, expected) => {
  expect(setFields(Buffer.from(record), { logKey: 'a"b', logId: 7 }).toString()).toBe(expected);
});

test('removing and appending fields agrees with the same edits on the parsed object', () => {
  fc.assert(
    fc.property(objectTexts(['a', 'b"\\', 'é']), fc.subarray(['a', 'b"\\', 'é']), (text, removed) => {
      const record = Buffer.from(`${text}\n`);
      const editor = new Editor().begin(record);
      forEachField(record, 0, (name, start, end) => {
        if (removed.includes(name)) editor.removeField({ start, end });
      });
      editor.appendField(record.length).text('"new":1');
      const kept = Object.entries(JSON.parse(text)).filter(([name]) => !removed.includes(name));
      expect(JSON.parse(`${editor.finish()}`)).toEqual({ ...Object.fromEntries(kept), new: 1 });
    }),
    SEEDED,
  );
});
