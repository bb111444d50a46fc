import { hostname } from 'node:os';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { keyProblem, keyWordNames } from '../../src/record/key.js';
import { keyOf, lineOf, objectTexts, parsesAsObject, readerWith, SEEDED } from '../record/support.js';

describe('keys', () => {
  test.each([
    ['{}', 'app.info.common'],
    ['{"type":"important","level":50,"system":"core"}', 'core.error.important'],
    ['{"name":"n","app":"a","service":"s"}', 's.info.common'],
    ['{"service":{"name":"shop"},"log":{"level":"WARN"}}', 'shop.warn.common'],
    ['{"log.level":"warn","log":{"logger":"x"},"log":{},"service.name":"shop"}', 'shop.warn.common'],
    ['{"system":"parent","system":"child","level":50,"level":"high"}', 'child.error.common'],
    ['{"name":"logger","name":"Ada"}', 'logger.info.common'],
    ['{"system":"","service":null,"app":["x"],"name":7,"type":false}', '7.info.false'],
    ['{"system":"com.example.Shop","type":"#"}', 'com_example_Shop.info.#'],
    ['{"\\u0073ystem":"caf\\u00e9","type":"\\ud800"}', 'café.info.\ufffd'],
    ['{"req":{"system":"inner","level":60},"list":[{"type":"x"}]}', 'app.info.common'],
    ['{"level":400,"level_name":"ERROR"}', 'app.error.common'],
    ['{"system":"__proto__","level":"constructor"}', '__proto__.constructor.common'],
    ['{"logKey":"a.b"}', 'app.info.common'],
  ])('%s is %s', (record, key) => expect(keyOf(record)).toBe(key));

  test.each([
    ['trace', [10, 19, 8, 'TRACE', 'silly', 'Verbose']],
    ['debug', [20, 7, 'Debug', 'verbose', 'DEBUG-4']],
    ['info', [30, 35, 5, 6, '30', 'notice', 'Information', 'INFO+2', 100, -1, '']],
    ['warn', [40, 4, 'WARNING', ' warn ', '\x1b[33mwarn\x1b[39m']],
    ['error', [50, 3, 'err', 'SEVERE', 'ERROR+4']],
    ['fatal', [60, 99, 0, 1, 2, 'critical', 'panic', 'EMERGENCY']],
    ['audit', ['AUDIT']],
  ])('the level %s', (name, values) => {
    expect(values.map((level) => keyOf({ level }))).toEqual(values.map(() => `app.${name}.common`));
  });

  test('levels adds and renumbers names, and a source has the last word', () => {
    const keys = (settings: object, levels: unknown[]) =>
      levels.map((level) => keyOf({ level }, settings).split('.')[1]);
    expect(keys({ levels: { audit: 35, notice: 32, top: 100 } }, [34, 35, 39, 'Notice', 100])).toEqual([
      'notice',
      'audit',
      'audit',
      'notice',
      'top',
    ]);
    const python = { debug: 10, info: 20, warn: 30, error: 40, fatal: 50 };
    expect(keys({ levels: { warn: 45 }, source: { levels: python } }, [10, 20, 30, 40, 50])).toEqual(
      Object.keys(python),
    );
  });

  test('key changes a word and appends others', () => {
    const key = {
      system: { fields: ['kubernetes.container'] },
      region: { fields: ['region'], default: 'any' },
      env: {},
    };
    expect(keyWordNames(key)).toEqual(['system', 'level', 'type', 'region', 'env']);
    expect(keyOf({ system: 'x', kubernetes: { container: 'web' }, env: 'prod' }, { key })).toBe(
      'web.info.common.any.prod',
    );
    expect(keyOf({ zone: 'eu' }, { key, source: { key: { region: { fields: ['zone'] } } } })).toBe(
      'app.info.common.eu.none',
    );
  });

  test("defaults come after a record's fields, before its logger's name, and follow the file", () => {
    const { read } = readerWith({
      source: { defaults: { system: '{fileStem}', level: 'WARNING', type: '{fileName}' } },
    });
    expect(read('{"logger":"db"}\n{"app":"a"}\n', { file: '/logs/api.log' }).keys).toEqual([
      'api.warn.api_log',
      'a.warn.api_log',
    ]);
    expect(read('{}\n', { file: '/logs/web.txt' }).keys).toEqual(['web.warn.web_txt']);
    expect(read('{}\n').keys).toEqual(['app.warn.common']);
  });

  test('long words are cut at a character, and short ones are spared', () => {
    const record = { system: '日'.repeat(200), level: 50, type: 'x'.repeat(300) };
    const { keys, lines } = readerWith().read(lineOf(record));
    expect(keys).toEqual([`${'日'.repeat(41)}.error.${'x'.repeat(124)}`]);
    expect(JSON.parse(lines[0])).toEqual(record);
  });

  test('a key given outright wins, and blank lines have their place in a list of keys', () => {
    const { read } = readerWith({ source: { trustKey: true } });
    expect(read('{"logKey":"x"}\ntext\n', { key: 'a.b' }).keys).toEqual(['a.b', 'a.b']);
    expect(read('{}\n\n{}\n{}\n', { key: ['a', 'blank', undefined, ''] }).keys).toEqual([
      'a',
      'app.info.common',
      '',
    ]);
  });

  test('trustKey takes a valid logKey, and says once when one is not', () => {
    const { read, messages } = readerWith({ source: { trustKey: true } });
    const records = [
      { logKey: 'a.b.c.d' },
      { logKey: 5 },
      { logKey: 'x'.repeat(256) },
      { inner: { logKey: 'a' } },
    ];
    expect(read(records.map(lineOf).join('')).keys).toEqual(['a.b.c.d', ...Array(3).fill('app.info.common')]);
    expect(messages).toEqual([expect.stringContaining('logKey')]);
  });

  test('a key is measured in bytes', () => {
    expect(keyProblem('x'.repeat(255))).toBeUndefined();
    expect(keyProblem('é'.repeat(128))).toContain('256');
  });

  test('stay right past the number that is remembered', () => {
    const systems = Array.from({ length: 50_000 }, (_, index) => `s${index % 25_000}`);
    const { keys } = readerWith().read(systems.map((system) => lineOf({ system, level: 40 })).join(''));
    expect(keys).toEqual(systems.map((system) => `${system}.warn.common`));
  });

  test('agree with a JSON.parse model', () => {
    const { read } = readerWith();
    const wordOf = (...values: unknown[]) =>
      values.find((value) => value !== '' && /string|number|boolean/.test(typeof value));
    fc.assert(
      fc.property(objectTexts(['system', 'service', 'app', 'other']), (text) => {
        const { system, service, app } = JSON.parse(text);
        const expected = wordOf(system, service, app, 'app');
        const [word] = read(`${text}\n`).keys[0].split('.');
        if (typeof expected === 'number') expect(Number(word.replace('_', '.'))).toBe(expected);
        else expect(word).toBe(String(expected).replaceAll('.', '_'));
      }),
      SEEDED,
    );
  });
});

describe('lines', () => {
  test('clean JSON is not copied', () => {
    const input = Buffer.from('{"id":9007199254740993, "a":1.0}\n {} \n');
    expect(readerWith().reader.read(input).bytes).toBe(input);
  });

  test('a BOM, a CR and blank lines are not part of any record', () => {
    const { lines, keys } = readerWith().read(
      '\ufeff{"level":50}\r\n\r\n \t\n{"a":1}\n\ufeff\n{"level":40}\r\n{}\n',
    );
    expect(lines).toEqual(['{"level":50}', '{"a":1}', '{"level":40}', '{}']);
    expect(keys.map((key) => key.split('.')[1])).toEqual(['error', 'info', 'warn', 'info']);
  });

  test.each(['hello "x"\\\t\x00', '[1,2]', '"text"', '{"cut":"off', '{} {}', '{"a":1},'])(
    '%j is wrapped',
    (line) => {
      const { lines, keys } = readerWith({ source: { defaults: { level: 'debug' } } }).read(`${line}\r\n`);
      expect(JSON.parse(lines[0])).toEqual({
        level: 'debug',
        time: expect.closeTo(Date.now(), -6),
        msg: line,
      });
      expect(keys).toEqual(['app.debug.common']);
    },
  );

  test('bytes that are not UTF-8 are kept, with one message', () => {
    const { reader, messages } = readerWith();
    const input = Buffer.from('{"msg":"caf\xe9"}\nERROR caf\xe9\nplain\n', 'latin1');
    reader.read(input, { file: 'old.log' });
    const [json, text, plain] = reader.read(input, { file: 'old.log' }).bytes.toString('latin1').split('\n');
    expect(json).toBe('{"msg":"caf\xe9"}');
    expect(atob(JSON.parse(text).rawBase64)).toBe('ERROR caf\xe9');
    expect(JSON.parse(plain)).not.toHaveProperty('rawBase64');
    expect(messages).toEqual([expect.stringMatching(/old\.log.*"encoding"/)]);
  });

  test('a line that is nearly JSON is kept as text, with one message', () => {
    const { read, messages } = readerWith();
    const input = ['{user} has left', '{"level":50,"n":NaN}', '{"a":1,}'];
    expect(read(`${input[0]}\n`).lines).toHaveLength(1);
    expect(messages).toEqual([]);
    const { lines } = read(`${input.join('\n')}\n`, { file: 'py.log' });
    expect(lines.map((line) => JSON.parse(line).msg)).toEqual(input);
    expect(messages).toEqual([expect.stringMatching(/py\.log.*start like JSON/)]);
  });

  test('addFields adds what a record lacks, and the key sees it', () => {
    const { read } = readerWith({
      source: { addFields: { system: 'shop', from: { host: '{hostname}', file: '{file}' } } },
    });
    const from = { host: hostname(), file: '/a "b".log' };
    const { lines, keys } = read('{ } \n{"system":"own"}\r\ntext\n', { file: from.file });
    expect(lines.map((line) => JSON.parse(line))).toMatchObject([
      { system: 'shop', from },
      { system: 'own', from },
      { msg: 'text', from },
    ]);
    expect(keys.map((key) => key.split('.')[0])).toEqual(['shop', 'own', 'shop']);
  });

  test('{date} follows the day', () => {
    onTestFinished(() => void vi.useRealTimers());
    const { read } = readerWith({ source: { addFields: { day: '{date}' } } });
    for (const day of ['2031-01-02', '2031-01-03']) {
      vi.setSystemTime(day);
      expect(read('{}\n').lines).toEqual([`{"day":"${day}"}`]);
    }
  });

  test('redact acts before the key is built, and on added fields and broken records', () => {
    const { read } = readerWith({ redact: ['name', 'token'], source: { addFields: { token: 'secret' } } });
    const { lines, keys } = read('\ufeff{"name":"secret"}\n{"token":"secret","cut\n');
    expect(keys[0]).toBe('[Redacted].info.common');
    expect(lines).toHaveLength(2);
    expect(lines.join()).not.toContain('secret');
  });

  test("redacting msg hides a text line's raw bytes too", () => {
    const [line] = readerWith({ redact: ['msg'] }).read(Buffer.from('secr\xe9t\n', 'latin1')).lines;
    expect(JSON.parse(line)).toMatchObject({ msg: '[Redacted]', rawBase64: '[Redacted]' });
  });

  test('any bytes give one JSON object for each line that is not blank, and the input is left alone', () => {
    const { reader } = readerWith();
    const junk = fc.uint8Array().map((bytes) => Buffer.from(bytes.filter((byte) => byte !== 10)));
    const line = fc.oneof(junk, objectTexts(['level', 'a']).map(Buffer.from));
    fc.assert(
      fc.property(fc.array(line), fc.constantFrom('\n', '\r\n'), (lines, ending) => {
        const input = Buffer.concat(lines.flatMap((each) => [each, Buffer.from(ending)]));
        const before = Buffer.from(input);
        const { bytes, ends } = reader.read(input);
        const texts = input
          .toString()
          .split(/\r?\n/)
          .filter((text) => /[^ \t\r]/.test(text));
        const records = Array.from(ends, (end, index) =>
          bytes.toString('utf8', ends[index - 1] ?? 0, end - 1),
        );
        expect(
          records.map((record, index) => (parsesAsObject(texts[index]) ? record : JSON.parse(record).msg)),
        ).toEqual(texts);
        expect(bytes.length).toBe(ends.at(-1) ?? 0);
        expect(input.equals(before)).toBe(true);
      }),
      { ...SEEDED, numRuns: 500 },
    );
  });
});
