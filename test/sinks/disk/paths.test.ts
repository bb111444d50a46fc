import { readdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { basename, dirname } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { PathTemplate, parseRotated, rotatedPath, writesTo } from '../../../sinks/disk/paths.js';
import { scratch } from '../../support/index.js';
import { filesIn, records, startSink, text } from './harness.js';

const withKeys = (...keys: string[]) => records(1, keys.length, (n) => ({ key: keys[n - 1] }));

describe('templates', () => {
  it('shares records out by the words of the key, in order', async () => {
    const dir = scratch();
    const sink = await startSink(dir, { path: '{system}/{level}-{type}.log' });
    await sink.deliver(withKeys('a.info.x', 'b.warn.y', 'a.info.x', 'a.info.x.more', 'short', '.info.x'));
    expect(filesIn(dir)).toEqual({
      'a/info-x.log': '{"n":1}\n{"n":3}\n{"n":4}\n',
      'b/warn-y.log': '{"n":2}\n',
      'short/_other-_other.log': '{"n":5}\n',
      '_other/info-x.log': '{"n":6}\n',
    });
  });

  it('knows the words that the config appends to the key, and refuses others', async () => {
    const dir = scratch();
    const keyWords = ['system', 'level', 'type', 'region'];
    await (await startSink(dir, { path: '{region}.log' }, { keyWords })).deliver(withKeys('a.b.c.eu'));
    expect(Object.keys(filesIn(dir))).toEqual(['eu.log']);
    await expect(startSink(dir, { path: '{sytem}.log' })).rejects.toThrow('unknown placeholder {sytem}');
  });

  it("fills in this machine's name, and takes no other machine's files for its own", () => {
    const template = new PathTemplate('{hostname}/{system}.log', '/base', ['system']);
    expect(template.fill(() => 'a')).toBe(`/base/${hostname()}/a.log`);
    expect(template.matches('/base/another-machine/a.log')).toBe(false);
  });

  it('goes by the UTC day of acceptance', async () => {
    const dir = scratch();
    const midnight = Date.parse('2020-03-01T00:00:00Z');
    const sink = await startSink(dir, { path: '{date}.log' });
    await sink.deliver(records(1, 3, (n) => ({ acceptedAt: midnight + n - 2 })));
    expect(filesIn(dir)).toEqual({
      '2020-02-29.log': text(records(1, 1)),
      '2020-03-01.log': text(records(2, 3)),
    });
  });

  it('sends keys past maxFiles to _other, also after a restart', async () => {
    const dir = scratch();
    const list = withKeys('a', 'b', 'c', 'd', 'a', 'c');
    const sink = await startSink(dir, { path: '{system}.log', maxFiles: 2 });
    await sink.deliver(list.slice(0, 3));
    await (await sink.restart()).deliver(list.slice(2));
    expect(filesIn(dir)).toEqual({
      'a.log': '{"n":1}\n{"n":5}\n',
      'b.log': '{"n":2}\n',
      '_other.log': '{"n":3}\n{"n":4}\n{"n":6}\n',
    });
    expect(sink.messages).toEqual([expect.stringContaining('keep/file: reached maxFiles (2)')]);
  });

  it('writes more files than it keeps open', async () => {
    const dir = scratch();
    const descriptors = () => readdirSync('/dev/fd').length;
    const before = descriptors();
    const sink = await startSink(dir, { path: '{system}.log' });
    for (const first of [0, 150])
      await sink.deliver(records(first, first + 149, (n) => ({ key: `s${n % 150}` })));
    expect(descriptors() - before).toBeLessThanOrEqual(64);
    const expected = Array.from({ length: 150 }, (_, n) => [`s${n}.log`, `{"n":${n}}\n{"n":${n + 150}}\n`]);
    expect(filesIn(dir)).toEqual(Object.fromEntries(expected));
  });

  it('stores its checkpoint a few times for a batch, not once for each new file', async () => {
    let saves = 0;
    const saveCheckpoint = async () => void saves++;
    const sink = await startSink(scratch(), { path: '{system}.log' }, { saveCheckpoint });
    await sink.deliver(records(1, 50, (n) => ({ key: `s${n}` })));
    expect(saves).toBeLessThan(5);
  });

  it('makes one short name of its own, inside the folder, of any word', () => {
    const template = new PathTemplate('{system}', '/base {dir}');
    const word = fc.oneof(
      fc.string({ unit: 'binary', minLength: 1, maxLength: 100 }),
      fc.string({
        unit: fc.constantFrom('.', '/', '\\', '\0', '%', '2F', '-', '日'),
        minLength: 1,
        maxLength: 40,
      }),
    );
    fc.assert(
      fc.property(word, word, (one, other) => {
        const path = template.fill(() => one);
        expect(dirname(path)).toBe('/base {dir}');
        expect(basename(path)).toMatch(/^[^-.\p{Cc}][^.\p{Cc}]*$/u);
        expect(Buffer.byteLength(basename(path))).toBeLessThanOrEqual(64);
        expect(template.matches(path)).toBe(true);
        expect(path === template.fill(() => other)).toBe(one === other);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

it('reads back any rotated name', () => {
  const name = fc.string({ unit: fc.constantFrom('a', '.', '.log', '.gz', '-', '1'), maxLength: 5 });
  fc.assert(
    fc.property(name, fc.nat(), fc.constantFrom('', '.gz', '.gz.tmp'), (rest, rotatedAt, suffix) => {
      const origin = `/logs/a${rest}`;
      fc.pre(!origin.endsWith('.gz'));
      expect(parseRotated(rotatedPath(origin, rotatedAt) + suffix)).toEqual({ origin, rotatedAt });
    }),
    { seed: 1, numRuns: 500 },
  );
});

it.each([
  ['out.log', '/base/out.log', true],
  ['out.log', '/base/outxlog', false],
  ['out.log', '/base/out.2027-01-02T09-30-00-000Z.log.gz', true],
  ['out.log', '/base/out.old.log', false],
  ['../{date}/{system}.log', '/2027-01-02/core.log', true],
  ['../{date}/{system}.log', '/today/core.log', false],
  ['{system}.log', '/base/deeper/core.log', false],
])('writesTo %s: %s is %s', (path, candidate, expected) => {
  expect(writesTo({ path }, '/base')(candidate)).toBe(expected);
});
