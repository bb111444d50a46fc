import fc from 'fast-check';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { TEXT_PIECE_BYTES } from '../../../src/sources/framing/byte-text.js';
import { cri, docker, frame, framing, type Options, TIME } from './support.js';

// Wrapped text is stamped with the time.
beforeAll(() => void vi.useFakeTimers({ toFake: ['Date'] }));
afterAll(() => void vi.useRealTimers());

const text = fc.string({
  unit: fc.constantFrom(
    '{',
    '}',
    '[',
    ']',
    ' "a": 1',
    '{"a":1}',
    ' at',
    'k=v ',
    '"',
    'é',
    '\r',
    '\0',
    'x'.repeat(25),
  ),
  maxLength: 3,
});
const line = fc.oneof(
  text,
  fc.constantFrom('{', ' "a": 1', '}', '[{"a":1},', '{"a":1},', '{"a":1}]', 'Error', ' at'),
);
const stream = fc.constantFrom('stdout', 'stderr');
const time = fc.constantFrom(TIME, TIME, '2026-03-04T05:06:09Z', '2026-03-04T05:07:00Z');
const plainLine = line.map((each) => `${each}\n`);
const LINES = {
  auto: plainLine,
  logfmt: plainLine,
  docker: fc
    .tuple(line, fc.constantFrom('\n', '\n', ''), stream, time)
    .map(([each, end, ...rest]) => docker(each + end, ...rest)),
  cri: fc.tuple(line, fc.constantFrom('F', 'F', 'P'), stream, time).map((parts) => cri(...parts)),
};

const SAVED_AS: [string, (text: string) => Buffer][] = [
  ['utf-8', (each) => Buffer.from(each)],
  ['utf-8', (each) => Buffer.from(`\ufeff${each}`)],
  ['utf-8', (each) => Buffer.from(`\ufeff${each}`, 'utf16le')],
  ['utf-16be', (each) => Buffer.from(each, 'utf16le').swap16()],
  ['shift_jis', (each) => Buffer.from(each, 'latin1')],
];

const step = fc.record({
  size: fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 300 })),
  room: fc.constantFrom(0, 16),
  restart: fc.boolean(),
});

test.each(['auto', 'logfmt', 'docker', 'cri'] as const)(
  '%s gives the same records wherever the bytes are cut and reading restarts',
  (format) => {
    const scenario = fc.record({
      lines: fc.array(fc.oneof({ arbitrary: LINES[format], weight: 12 }, text), {
        maxLength: 30,
        size: 'max',
      }),
      savedAs: fc.constantFrom(...SAVED_AS),
      noise: fc.array(fc.tuple(fc.nat(), fc.uint8Array({ maxLength: 4 })), { maxLength: 2 }),
      multiline: fc.constantFrom(undefined, { start: '^\\S' }),
      maxRecord: fc.constantFrom(16, 60, 10_000),
      steps: fc.array(step, { maxLength: 40, size: 'max' }),
    });
    fc.assert(
      fc.property(scenario, ({ lines, savedAs: [encoding, save], noise, multiline, maxRecord, steps }) => {
        let input = save(lines.join(''));
        for (const [place, bytes] of noise) {
          const at = place % (input.length + 1);
          input = Buffer.concat([input.subarray(0, at), bytes, input.subarray(at)]);
        }
        const options: Options = { format, encoding, multiline, maxRecord };
        const cut = framing(options);
        let at = 0;
        for (const { size, room, restart } of steps) {
          cut.push(input.subarray(at, at + size), room);
          at = Math.min(input.length, at + size);
          if (restart) at = cut.restart(input.subarray(0, at));
        }
        cut.push(input.subarray(at)).end();

        const whole = frame(input, options);
        expect([cut.lines('latin1'), cut.refused]).toEqual([whole.lines('latin1'), whole.refused]);
        expect(cut.framer.held).toBe(0);
      }),
      { seed: 1, numRuns: 1000 },
    );
  },
);

test.each(['auto', 'logfmt', 'docker', 'cri'] as const)(
  '%s gives the same records and checkpoint for a chunk of several pieces as for small chunks',
  (format) => {
    const lines = fc.sample(LINES[format], { seed: 1, numRuns: 500 }).join('');
    const text = lines.repeat(Math.ceil((2 * TEXT_PIECE_BYTES) / lines.length));
    for (const [encoding, save] of SAVED_AS) {
      for (const multiline of [undefined, { start: '^\\S' }]) {
        const input = save(text);
        const [whole, cut] = [input.length, 999].map((size) => {
          const reading = framing({ format, encoding, multiline });
          for (let at = 0; at < input.length; at += size) reading.push(input.subarray(at, at + size));
          const { held, state } = reading.framer;
          return { held, state, lines: reading.end().lines('latin1') };
        });
        expect(whole).toEqual(cut);
      }
    }
  },
);

test('plain lines come out as they went in, but for those over maxRecord', () => {
  fc.assert(
    fc.property(fc.array(fc.stringMatching(/^[a-z"]{1,30}$/, { size: 'max' })), (lines) => {
      const result = frame(lines.join('\n'), { maxRecord: 16 });
      expect(result.lines()).toEqual(lines.filter(({ length }) => length <= 16));
      expect(result.refused).toHaveLength(lines.length - result.lines().length);
    }),
    { seed: 1 },
  );
});
