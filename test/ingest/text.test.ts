// The config's `levels` and `redact` reach text, however it was framed.
import type { Message } from 'amqplib';
import { expect, test } from 'vitest';
import { MessageReader } from '../../src/sources/amqp/message-reader.js';
import { sourceOptions } from '../../src/sources/options.js';
import { frameSample } from '../../src/sources/sample.js';
import { frameSample as frameSyslog } from '../../src/sources/syslog/sample.js';
import { readerWith } from '../record/support.js';
import { cri, docker } from '../sources/framing/support.js';
import { recordingReporter } from '../support/index.js';

const { report } = recordingReporter();
const ingestFor = (source: object) =>
  readerWith({ source, levels: { audit: 35 }, redact: ['password'] }).ingest;

function recordOf(source: object, text: string | Buffer, frame = frameSample) {
  const input = frame(sourceOptions.parse(source), Buffer.from(text), report);
  return JSON.parse(`${ingestFor(source).read(input).bytes}`);
}

test('a multi-line record', () => {
  expect(
    recordOf({ multiline: { start: '^\\S' } }, 'AUDIT login\n  with {"password":"hunter2"}\n'),
  ).toMatchObject({
    level: 'audit',
    msg: 'AUDIT login\n  with {"password":"[Redacted]"}',
  });
});

test("a container's text", () => {
  const source = { format: 'cri', levels: { alarm: 55 } };
  expect(recordOf(source, cri('[alarm] é {"password":"hunter2","a":1}'))).toMatchObject({
    level: 'alarm',
    msg: '[alarm] é {"password":"[Redacted]","a":1}',
  });
});

test("a container's JSON that a terminal has given a second CR", () => {
  expect(recordOf({ format: 'docker' }, docker('{"password":1}\r\r\n'))).toEqual({ password: '[Redacted]' });
});

test("a line whose bytes are not in the source's encoding", () => {
  const line = Buffer.from('{"password":"hunter2","a":"\xff"}\n', 'latin1');
  expect(recordOf({ encoding: 'shift_jis' }, line)).toEqual({
    time: expect.any(Number),
    msg: '{"password":"[Redacted]","a":"\uFFFD"}',
  });
});

test('a logfmt line that is cut off', () => {
  expect(recordOf({ format: 'logfmt' }, 'password=hunter2 msg="cut o\n')).toEqual({
    password: '[Redacted]',
    msg: 'cut o',
  });
});

test('an AMQP message that is marked as gzip and is not', () => {
  const { input } = new MessageReader(sourceOptions.parse({}), 'q', report).read([
    {
      content: Buffer.from('{"password":"hunter2"}'),
      properties: { contentEncoding: 'gzip' },
      fields: { exchange: 'logs', routingKey: 'a' },
    } as Message,
  ]);
  expect(JSON.parse(`${ingestFor({}).read(input).bytes}`).msg).toBe('{"password":"[Redacted]"}');
});

test('broken JSON in a syslog message, also where its bytes are kept', () => {
  const message = Buffer.from('<11>shop: {"password":"hunter2","name":"caf\xe9', 'latin1');
  const record = recordOf({}, message, frameSyslog as typeof frameSample);
  expect(record.msg).toBe('{"password":"[Redacted]","name":"caf\uFFFD');
  expect(atob(record.rawBase64)).toBe('<11>shop: {"password":"[Redacted]","name":"caf\xe9');
});
