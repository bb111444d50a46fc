// The rest of the source's tests need a broker: see test/interop.
import { gzipSync } from 'node:zlib';
import type { Message } from 'amqplib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MessageReader } from '../../../src/sources/amqp/message-reader.js';
import { sourceOptions } from '../../../src/sources/options.js';
import { PACKED } from '../../../src/support/amqp/common.js';
import { readerWith } from '../../record/support.js';
import { recordingReporter } from '../../support/index.js';

const message = (body: string | Uint8Array, properties = {}, routingKey = 'a.b', exchange = 'logs') =>
  ({ content: Buffer.from(body), properties, fields: { exchange, routingKey } }) as Message;

function read(messages: Message[], options = {}) {
  const { messages: said, report } = recordingReporter();
  const reader = new MessageReader(sourceOptions.parse(options), 'queue "q"', report);
  const { input, keys, taken } = reader.read(messages);
  const { ingest } = readerWith({ source: options });
  return {
    lines: String(ingest.read(input).bytes).split('\n').slice(0, -1),
    oversized: input.oversized,
    keys,
    taken,
    said,
  };
}

const recordsOf = (each: Message, options = {}) =>
  read([each], options).lines.map((line) => JSON.parse(line));

describe('one record a message', () => {
  test.each([
    ['JSON', '{ "id": 9007199254740993 }', '{ "id": 9007199254740993 }'],
    ['JSON with a line end', '{"a":1}\r\n', '{"a":1}'],
    ['JSON after a BOM', '\ufeff{"a":1}', '{"a":1}'],
    ['pretty-printed JSON', '{\n  "a": [\n    1\n  ]\n}\n', '{  "a": [    1  ]}'],
    ['a line of text', 'disk is full\n', expect.stringContaining('"msg":"disk is full"}')],
  ])('%s', (_, body, line) => {
    expect(read([message(body)])).toMatchObject({ lines: [line], keys: ['a.b'] });
  });

  test.each(['', '  ', 'ERROR boom\n  at main\n\n  at start', '[\n{"a":1},\n2\n]', '[\n]', '{"a":1}\n{"a":'])(
    '%j is wrapped whole',
    (body) => expect(recordsOf(message(body))).toMatchObject([{ msg: body }]),
  );

  test('any bytes give exactly one line, and those that are not text can be had back', () => {
    const telling = fc.constantFrom(0, 9, 10, 13, 32, 34, 123, 125, 0xef, 0xbb, 0xbf, 0xff);
    const bodies = fc
      .array(fc.oneof(telling, fc.nat(255)))
      .map((bytes) => Buffer.from(bytes))
      .filter((body) => !/^(fffe|feff|fe$)/.test(body.toString('hex')));
    fc.assert(
      fc.property(bodies, (body) => {
        const { lines, keys } = read([message(body), message('{"next":1}', {}, 'next')]);
        expect(keys).toEqual(['a.b', 'next']);
        expect(lines).toEqual([expect.stringMatching(/\S/), '{"next":1}']);
        const binary = Buffer.of(...body, 0xff, 10);
        expect(recordsOf(message(binary))).toMatchObject([{ rawBase64: binary.toString('base64') }]);
      }),
      { seed: 8, numRuns: 500 },
    );
  });

  test('a gzipped body is unpacked first', () => {
    expect(read([message(gzipSync('{\n"a":1\n}'), { contentEncoding: 'gzip' })]).lines).toEqual(['{"a":1}']);
  });

  test('a body over maxRecord becomes a dead letter, and its neighbours keep their keys', () => {
    const messages = [message('{}', {}, 'one'), message('x'.repeat(2048)), message('{}', {}, 'three')];
    expect(read(messages, { maxRecord: '1KiB' })).toMatchObject({
      keys: ['one', 'three'],
      oversized: [{ reason: 'queue "q": a message of 2 KiB is over maxRecord (1 KiB)' }],
      taken: 3,
    });
  });

  test('encoding and format apply', () => {
    const latin1 = (text: string) => recordsOf(message(Buffer.from(text, 'latin1')), { encoding: 'latin1' });
    expect(latin1('{"msg":"größe"}')).toEqual([{ msg: 'größe' }]);
    expect(latin1('größe\n  at main')).toMatchObject([{ msg: 'größe\n  at main' }]);
    expect(recordsOf(message('level=warn msg="a b"'), { format: 'logfmt' })).toMatchObject([
      { level: 'warn', msg: 'a b' },
    ]);
  });
});

describe('keys', () => {
  test.each([
    ['an empty key is kept', '', 'logs', ''],
    ['the default exchange gives none', 'q', '', undefined],
    ['nor do bytes that grew too long as text', '\ufffd'.repeat(100), 'logs', undefined],
  ])('%s', (_, routingKey, exchange, key) => {
    expect(read([message('{}', {}, routingKey, exchange)]).keys).toEqual([key]);
  });
});

describe('packs', () => {
  test.each(['[{"n":0},\n{"n":1}]', '{"n":0}\n{"n":1}', '{"n":0}\r\n{"n":1}\r\n'])(
    '%j needs no content type',
    (body) => {
      expect(recordsOf(message(body))).toEqual([{ n: 0 }, { n: 1 }]);
      expect(read([message(body)]).keys).toEqual(['a.b', 'a.b']);
    },
  );

  test('each line gets the key, with or without gzip and a last newline', () => {
    const ndjson = { contentType: 'application/x-ndjson; charset=utf-8' };
    const messages = [
      message(gzipSync('{"n":0}\n{"n":1}\n'), PACKED, 'one'),
      message('{"n":2}\n{"n":3}', ndjson, 'two'),
    ];
    expect(read(messages)).toMatchObject({
      lines: ['{"n":0}', '{"n":1}', '{"n":2}', '{"n":3}'],
      keys: ['one', 'one', 'two', 'two'],
    });
  });

  test('maxRecord applies to each record', () => {
    const pack = message(gzipSync(`${'{"n":0}\n'.repeat(200)}${'x'.repeat(2048)}\n{"n":1}\n`), PACKED);
    const { lines, oversized } = read([pack], { maxRecord: '1KiB' });
    expect(lines).toHaveLength(201);
    expect(oversized).toMatchObject([{ reason: expect.stringContaining('over maxRecord') }]);
  });

  test('only about a MiB is unpacked at a time', () => {
    const pack = message(gzipSync('{"n":0}\n'.repeat(50_000)), PACKED);
    expect(read(Array(100).fill(pack)).taken).toBe(3);
  });

  test.each([
    ['cut short', () => gzipSync('{"n":0}\n').subarray(0, 15), 'unexpected end of file'],
    ['too large', () => gzipSync(Buffer.alloc(65 * 2 ** 20, '{}\n')), 'unpacks to over 64 MiB'],
  ])('one that is %s is kept whole, and reported', (_, make, cause) => {
    const body = make();
    const { lines, said } = read([message(body, PACKED)]);
    expect(lines.map((line) => JSON.parse(line).rawBase64)).toEqual([body.toString('base64')]);
    expect(said).toEqual([expect.stringContaining(cause)]);
  });
});
