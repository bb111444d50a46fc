import { describe, expect, test } from 'vitest';
import { cri, docker, frame, framing, TIME } from './support.js';

const timed = (json: string) => `${json.slice(0, -1)},"time":"${TIME}"}`;
const later = (seconds: number) => new Date(Date.parse(TIME) + seconds * 1000).toISOString();

describe.each([
  {
    format: 'docker' as const,
    whole: (text: string, stream?: string, time?: string) => docker(`${text}\n`, stream, time),
    piece: docker,
  },
  {
    format: 'cri' as const,
    whole: (text: string, stream?: string, time?: string) => cri(text, 'F', stream, time),
    piece: (text: string, stream?: string) => cri(text, 'P', stream),
  },
])('$format', ({ format, whole, piece }) => {
  test('a JSON payload comes out byte for byte', () => {
    const payload = '{"id": 9007199254740993, "ts":1772600000, "msg":"é \\u00e9 \\"q\\" \u2028 😀"}';
    expect(frame(whole(payload), { format }).lines()).toEqual([payload]);
  });

  test("text keeps the container's time and stream", () => {
    expect(frame(whole('ERROR déjà vu\r', 'stderr'), { format }).records()).toEqual([
      { level: 'error', time: TIME, stream: 'stderr', msg: 'ERROR déjà vu' },
    ]);
  });

  test('pieces are joined within their own stream, and a restart repeats nothing', () => {
    const start = piece('{"a":') + whole('{"err":1}', 'stderr');
    const stream = framing({ format }).push(start);
    expect(stream.restart(start)).toBe(0);
    expect(stream.push(start + piece('"x') + whole('y"}')).lines()).toEqual(
      ['{"err":1}', '{"a":"xy"}'].map(timed),
    );
    expect([stream.framer.held, stream.framer.state]).toEqual([0, undefined]);
  });

  test('a piece is carried over a rotation and a restart', () => {
    const stream = framing({ format }).push(piece('{"a":"é')).rotate().push(piece('è'));
    expect(stream.restart(piece('è'))).toBe(0);
    expect(stream.push(piece('è') + whole('"}')).lines()).toEqual([timed('{"a":"éè"}')]);
  });

  test('pieces that add up to more than maxRecord are refused to their end', () => {
    const start = whole('{"a":1}') + piece('x'.repeat(15)).repeat(2);
    const stream = framing({ format, maxRecord: 20 }).push(start);
    expect(stream.restart(start)).toBe(start.length);
    expect(stream.push(piece('x') + whole('{"rest":1}') + whole('{"b":2}')).lines()).toEqual([
      timed('{"a":1}'),
      timed('{"b":2}'),
    ]);
    expect(stream.refused).toEqual([
      { head: 'x'.repeat(30), reason: expect.stringContaining(`at byte ${whole('{"a":1}').length} `) },
    ]);
  });

  test('last words without a newline are taken like any unfinished line', () => {
    const stream = framing({ format }).push(piece('bye') + piece('{"half":', 'stderr'));
    expect(stream.idle(5000).lines()).toEqual([]);
    expect(stream.idle(Infinity).records()).toMatchObject([{ msg: 'bye' }]);
  });

  test('a stack trace is joined while the other stream talks, and does not wait for it to stop', () => {
    const stream = framing({ format, multiline: { start: '^\\S' } });
    stream.push(whole('Error: x', 'stderr') + whole('{"n":1}') + whole('  at f', 'stderr'));
    expect(stream.push(whole('{"n":2}', 'stdout', later(2))).records()).toMatchObject([
      { n: 1 },
      { msg: 'Error: x\n  at f', stream: 'stderr', time: TIME },
      { n: 2 },
    ]);
  });

  test("cut-off JSON is text, with the runtime's facts", () => {
    expect(frame(whole('{"password":"x'), { format }).records()).toEqual([
      { time: TIME, stream: 'stdout', msg: '{"password":"x' },
    ]);
  });

  test('a line of another form is kept, with one message', () => {
    const stream = frame(`banner\n{"log":7}\n${whole('{"a":1}')}`, { format });
    expect(stream.lines()).toEqual(['banner', '{"log":7}', timed('{"a":1}')]);
    expect(stream.messages).toEqual([expect.stringContaining(`"format: ${format}"`)]);
  });
});

test('cri joins a character that was split between pieces', () => {
  const input = Buffer.from(cri('{"a":"\xe2\x82', 'P') + cri('\xac"}'), 'latin1');
  expect(frame(input, { format: 'cri' }).lines()).toEqual([timed('{"a":"€"}')]);
});

test('cri takes time offsets, further tags and empty lines', () => {
  const time = '2026-03-04T06:06:07.5+01:00';
  const input = `${time} stdout F\n${time} stdout F:x  indented\n`;
  expect(frame(input, { format: 'cri' }).records()).toMatchObject([{ time, msg: ' indented' }]);
});

test('cri does not take a half-written line for text', () => {
  expect(framing({ format: 'cri' }).push(cri('{"a":').trimEnd()).idle(Infinity).lines()).toEqual([]);
});

test("docker's escapes and attrs are read", () => {
  const log = String.raw`\u003cb\u003e \u00e9 é \ud83d\ude00 \\u00e9\n`;
  const input = `{"log":"${log}","stream":"stdout","attrs":{"tag":"wéb"},"time":"${TIME}"}\n`;
  expect(frame(input, { format: 'docker' }).records()).toMatchObject([
    { msg: '<b> é é 😀 \\u00e9', attrs: { tag: 'wéb' } },
  ]);
});
