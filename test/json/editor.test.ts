import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteWriter } from '../../src/json/byte-writer.js';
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

test('copies any bytes as they are, also those that read as a NaN', () => {
  const source = Buffer.concat([
    Buffer.from('plain text, '.repeat(4)),
    Buffer.alloc(64, '01000000f0f4f07fff', 'hex'),
  ]);
  for (let start = 0; start < source.length; start++)
    for (let end = start; end <= source.length; end++) {
      const output = new ByteWriter(0);
      output.copy(source, start, end);
      if (!output.written().equals(source.subarray(start, end))) expect.fail(`from ${start} to ${end}`);
    }
});
