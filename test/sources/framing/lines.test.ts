import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { narrowUnions } from '../../../src/config/issues.js';
import { framingOptions } from '../../../src/sources/options.js';
import { cri, docker, frame, framing } from './support.js';

describe('whole lines', () => {
  test('are returned without a copy, when there is room for the held piece', () => {
    const { framer } = framing().push('first\n{"a"');
    const memory = Buffer.from('________:1}\n{"b":2}\n{"c');
    const { bytes } = framer.push(memory.subarray(8), 8);
    expect(bytes.toString()).toBe('{"a":1}\n{"b":2}\n');
    expect([bytes.buffer, bytes.byteOffset]).toEqual([memory.buffer, memory.byteOffset + 4]);
    expect(framer.held).toBe(3);
  });

  test('lose the NUL run that copytruncate leaves before them, however long', () => {
    const stream = framing({ maxRecord: 100 });
    for (let i = 0; i < 3; i++) stream.push(Buffer.alloc(1000));
    expect(stream.framer.held).toBe(0);
    expect(stream.push(`{"a":1}\n${'\0'.repeat(10_000)}{"b":2}\n`).lines()).toEqual(['{"a":1}', '{"b":2}']);
    expect(stream.refused).toEqual([]);
    expect(stream.messages).toEqual([expect.stringMatching(/app\.log holds NUL bytes.*encoding/)]);
  });
});

test.each(['{"a":1}\r{"b":2}\r', 'a=1\rb=2\r'])('lines that end in CR alone get a message: %j', (input) => {
  expect(framing().push(input).idle(Infinity).messages).toEqual([expect.stringContaining('CR without LF')]);
});

test('gzip gets a message that names it', () => {
  expect(frame(gzipSync('{"a":1}\n')).messages).toContainEqual(expect.stringContaining('is gzip'));
});

describe('a last line without its newline', () => {
  test('is taken at once if it is a whole JSON object', () => {
    const stream = framing().push('{"a":1}').idle(0);
    expect([stream.lines(), stream.framer.held]).toEqual([['{"a":1}'], 0]);
  });

  test('is taken after 10 s if it is text', () => {
    const stream = framing().push('progress: 10%');
    expect(stream.idle(9999).lines()).toEqual([]);
    expect(stream.idle(10_000).lines()).toEqual(['progress: 10%']);
  });

  test('waits for its rest if it is half a JSON object, until the stream is over', () => {
    const stream = framing().push('{"a":{}');
    expect(stream.idle(Infinity).lines()).toEqual([]);
    expect(stream.rotate().lines()).toEqual(['{"a":{}']);
  });
});

describe('a line over maxRecord', () => {
  test('is refused with its place, and its neighbours are kept', () => {
    const stream = frame(`${'a'.repeat(20)}\n${'b'.repeat(21)}\nc\n`, { maxRecord: 20 });
    expect(stream.lines()).toEqual(['a'.repeat(20), 'c']);
    expect(stream.refused).toEqual([
      { head: 'b'.repeat(20), reason: 'app.log: the record at byte 21 is over maxRecord (20 B)' },
    ]);
  });

  test('is not held, and its remainder is no record even after a pause and a restart', () => {
    const stream = framing({ maxRecord: '1MiB' });
    const chunk = 'x'.repeat(700_000);
    stream.push(chunk).push(chunk).push(chunk).idle(Infinity);
    expect(stream.restart(chunk.repeat(3))).toBe(2_100_000);
    expect(stream.push('{"rest":1}\nnext\n').lines()).toEqual(['next']);
    expect(stream.refused.map(({ head }) => head.length)).toEqual([65_536]);
  });
});

describe('pretty-printed JSON', () => {
  const record = { level: 'error', msg: 'a  } b', nested: { list: [1, { deep: true }] } };
  const pretty = JSON.stringify(record, null, 2);

  test.each([
    ['LF', `before\n${pretty}\nafter\n`],
    ['CRLF', `before\n${pretty}\nafter\n`.replaceAll('\n', '\r\n')],
    ['tabs', `before\n${JSON.stringify(record, null, '\t')}\nafter\n`],
  ])('becomes one record (%s)', (_, input) => {
    expect(
      frame(input)
        .lines()
        .map((line) => (line[0] === '{' ? JSON.parse(line) : line)),
    ).toEqual(['before', record, 'after']);
  });

  test('keeps large numbers as written, and needs no last newline', () => {
    expect(framing().push('\ufeff{\n  "id": 9007199254740993\n}').idle(0).lines()).toEqual([
      expect.stringMatching(/^\{ *"id": ?9007199254740993\}$/),
    ]);
  });

  test.each([
    ['is not valid', ['{', "  name: 'x'", '}']],
    ['never closes', ['{', '  "a": 1,', '{"b":2}']],
  ])('stays lines if it %s', (_, lines) => {
    expect(
      framing()
        .push(`${lines.join('\n')}\n`)
        .lines(),
    ).toEqual(lines);
  });

  test('stays lines past maxRecord, with a message', () => {
    const stream = frame(`${pretty}\n`, { maxRecord: 40 });
    expect(stream.lines()).toEqual(pretty.split('\n'));
    expect(stream.messages).toEqual([expect.stringContaining('maxRecord')]);
  });

  test.each([0, 2])('in a file that is one array gives a record for each element (indent %i)', (indent) => {
    const lines = frame(JSON.stringify([record, { b: 2 }], null, indent)).lines();
    expect(lines.map((line) => JSON.parse(line))).toEqual([record, { b: 2 }]);
  });

  test.each([
    '[\n{"a":[1]},\n{"a":2},\n{"a":3}\n]\n',
    '[{"a":[1]},\n{"a":2},\n{"a":3}]\n',
    '[{"a":[1]}, \r\n {"a":2}, \r\n {"a":3}]',
  ])('an array with an element to a line gives a record for each: %j', (input) => {
    const stream = framing().push(input).idle(0);
    expect(stream.lines().map((line) => JSON.parse(line))).toEqual([{ a: [1] }, { a: 2 }, { a: 3 }]);
  });

  test('a stray bracket does not hold up the records after it', () => {
    expect(framing().push('[\n{"a":1}\n{"a":2}\n').lines()).toEqual(['[', '{"a":1}', '{"a":2}']);
  });

  test('is not seen in text that starts with a bracket', () => {
    expect(frame('[123]\n[warn] x\n').lines()).toEqual(['[123]', '[warn] x']);
  });
});

describe('encodings', () => {
  // U+0A00 and U+010A hold the byte of a newline.
  const text = '{"msg":"\u0a00\u0100\u010a\u0a00 😀"}\r\nsecond\r\n';
  const utf16 = (input: string) => Buffer.from(input, 'utf16le');

  test.each([
    ['UTF-16LE by its BOM', utf16(`\ufeff${text}`), undefined],
    ['UTF-16BE by its BOM', utf16(`\ufeff${text}`).swap16(), undefined],
    ['UTF-16LE by the option', utf16(text), 'UTF-16LE'],
    ['UTF-8 by its BOM, against the option', Buffer.from(`\ufeff${text}`), 'latin1'],
  ])('%s', (_, input, encoding) => {
    expect(frame(input, { encoding }).lines()).toEqual(text.split('\r\n').slice(0, 2));
  });

  test.each([
    ['latin1', '636166e920800a', 'café €'],
    ['shift_jis', '955c8ea60a', '表示'],
  ])('%s', (encoding, hex, line) => {
    expect(frame(Buffer.from(hex, 'hex'), { encoding }).lines()).toEqual([line]);
  });

  test('bytes that are not text are kept, with one message', () => {
    const stream = frame(Buffer.from('955c0a6181200a6181200a8ea60a', 'hex'), { encoding: 'shift_jis' });
    const kept = expect.objectContaining({ rawBase64: Buffer.from('618120', 'hex').toString('base64') });
    expect(stream.records()).toEqual(['表', kept, kept, '示']);
    expect(stream.messages).toEqual([expect.stringMatching(/app\.log.*shift_jis.*"encoding"/)]);
  });

  test("a file's BOM does not hold for its successor", () => {
    expect(framing().push(utf16('\ufeffold\n')).rotate().push('new\n').lines()).toEqual(['old', 'new']);
  });
});

test.each([
  ['docker', docker('hello\n')],
  ['cri', cri('hello')],
])('a file in %s form read as auto gets one message that names the option', (format, line) => {
  const stream = frame(line.repeat(3));
  expect(stream.lines()).toEqual(Array(3).fill(line.trim()));
  expect(stream.messages).toEqual([expect.stringMatching(new RegExp(`app\\.log .*"format: ${format}"`))]);
});

test.each([
  [{ encoding: 'klingon' }, 'not a known encoding'],
  [{ multiline: { start: '^(' } }, 'Invalid regular expression'],
  [{ multiline: { start: '/^\\S/' } }, 'without the slashes'],
  [{ maxRecord: '1GiB' }, 'to 256MiB'],
])('the options refuse %j', (options, message) => {
  expect(narrowUnions(framingOptions.safeParse(options).error?.issues ?? [])[0].message).toContain(message);
});
