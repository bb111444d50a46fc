import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { scratch, until } from '../support/index.js';
import { configIn, range, testSink } from '../support/pipeline.js';
import { burst, configWith, HOUR, MINUTE, openQueue, SECOND, T0, through, valuesOf } from './support.js';

const FUTURE = Date.UTC(2200, 0, 1);
const ALERT = { count: 10, within: '1m', cooldown: '10m', by: ['system'] };
const countsOf = async (options: object, records: unknown[]) =>
  valuesOf(await through(options, records), 'count');

describe('groups', () => {
  /** How many groups these values of `v` make. */
  const groupsAmong = async (...values: string[]) =>
    (await through({ dedupe: { by: 'v' } }, values.map((value) => `{"v":${value}}\n`).join(''))).length;

  test.each([
    [['500', '"500"', '5e2', '500.0', '"\\u003500"']],
    [['"é/\\n"', '"\\u00E9\\/\\u000a"']],
    [['{"a":1,"b":[2,"é"]}', '{ "b": [2.0, "\\u00e9"], "a": 1 }']],
  ])('%j are equal', async (values) => expect(await groupsAmong(...values)).toBe(1));

  test('values that only look alike are not', async () => {
    const long = 'x'.repeat(100_000);
    const values = [
      ...['null', '"null"', '""', '[]', '"[]"', '"a"', '"a\\u0000"', '"A"', '"\\ud800"', '"\\ud801"'],
      ...[
        '9007199254740992',
        '9007199254740993',
        '[9007199254740992]',
        '[9007199254740993]',
        '1e999',
        '2e999',
      ],
      ...['0.10000000000000001', '0.1', `"${long}a"`, `"${long}b"`, `${'['.repeat(2000)}${']'.repeat(2000)}`],
      // One byte differs, at each place of a block and its neighbours.
      ...range(0, 40).map((at) => `"${'y'.repeat(at)}z${'y'.repeat(39 - at)}"`),
    ];
    expect(await groupsAmong(...values)).toBe(values.length);
  });

  test('a missing field is a group of its own, and two fields do not run together', async () => {
    const records = [{}, { a: '' }, { b: '' }, { a: 'x', b: 'y' }, { a: 'xy', b: '' }, { other: 1 }];
    expect(await through({ dedupe: { by: ['a', 'b'] } }, records)).toEqual(records.slice(0, -1));
  });

  test("a level goes by its name, a missing word by the key's, and a path finds flat and nested fields", async () => {
    const records = [
      { level: 50, system: 'shop', req: { id: 1 } },
      { severity: 'ERROR', service: 'shop', 'req.id': 1 },
      { level: 40, service: 'shop', req: { id: 1 } },
      { level: 50, service: 'mail', req: { id: 1 } },
    ];
    const kept = await through({ dedupe: { by: ['level', 'system', 'req.id'] } }, records);
    expect(kept).toEqual(records.toSpliced(1, 1));
  });

  test('a message says when dedupe drops records that have none of its fields', async () => {
    const queue = await openQueue({ dedupe: { by: 'mesage' } });
    await queue.write([{ mesage: 'a' }, { mesage: 'a' }, { msg: 'b' }]);
    expect(queue.messages).toEqual([]);
    await queue.write([{ msg: 'c' }, { msg: 'd' }]);
    expect(queue.messages).toEqual([expect.stringContaining('takes all records with no mesage for equal')]);
  });

  test('"msg" is the message under any logger\'s name for it', async () => {
    const records = [{ message: 'a' }, { message: 'b' }, { '@m': 'c' }];
    const repeats = [{ message: 'b' }, { msg: 'c' }];
    expect(await through({ dedupe: { by: 'msg' } }, [...records, ...repeats])).toEqual(records);
  });

  test.each([{ by: 'msg' }, {}])(
    'text lines that differ only in their times are equal under %j',
    async (dedupe) => {
      const lines = [
        '2020-01-01T00:00:01Z ERROR db down',
        '2020-01-01T00:00:02.5Z ERROR db down',
        '2020-01-01T00:00:03Z ERROR db up',
        '[WARN] 2020-01-01T00:00:04Z slow',
        '[WARN] 2020-01-01T00:00:05Z slow',
        '2020-01-01T00:01:01Z ERROR db down',
      ];
      const kept = await through({ dedupe }, `${lines.join('\n')}\n`);
      expect(valuesOf(kept, 'msg')).toEqual([0, 2, 3, 5].map((index) => lines[index]));
      const slots = ['09', '10'].map((hour) => ({ time: T0, msg: `2020-01-01T${hour}:00:00Z is booked` }));
      expect(await through({ dedupe }, slots)).toEqual(slots);
    },
  );

  test.each([{ by: 'msg' }, {}])('nor does a time count after a colour or a tab under %j', async (dedupe) => {
    const lines = [1, 2].flatMap((second) => [
      `\x1b[32m2020-01-01 00:00:0${second}.${second}\x1b[0m | \x1b[31mERROR\x1b[0m | db down`,
      `\x1b[31mERROR\x1b[0m[2020-01-01T00:00:0${second}Z] db down`,
      `ERROR\t2020-01-01 00:00:0${second}\tdb down`,
      `ERROR\t2020-01-01 00:00:0${second}\tdb ${second} down`,
    ]);
    const kept = await through({ dedupe }, `${lines.join('\n')}\n`);
    expect(valuesOf(kept, 'msg')).toEqual([0, 1, 2, 3, 7].map((index) => lines[index]));
  });

  test.each([{ by: 'msg' }, {}])('nor does a time of day before a level under %j', async (dedupe) => {
    const lines = [1, 2].flatMap((second) => [
      `05:06:0${second}.12${second} [main] ERROR c.e.App - db down`,
      `[05:06:0${second} ERR] db down`,
      `\x1b[2m05:06:0${second},5\x1b[0m \x1b[31mWARN\x1b[0m db down`,
      `09:00:0${second} is booked`,
    ]);
    const kept = await through({ dedupe }, `${lines.join('\n')}\n`);
    expect(valuesOf(kept, 'msg')).toEqual([0, 1, 2, 3, 7].map((index) => lines[index]));
  });

  test('without "by", dedupe compares all but the time', async () => {
    const at = (ms: number) => new Date(T0 + ms).toISOString();
    const records = [
      { time: T0, msg: 'a' },
      { time: T0, msg: 'a', user: 1 },
      { ts: at(0), msg: 'a' },
      { msg: 'a' },
      { time: T0 + MINUTE, msg: 'a' },
    ];
    const repeats = [{ time: T0 + 5, msg: 'a' }, { ts: at(MINUTE - 1), msg: 'a' }, { msg: 'a' }];
    expect(await through({ dedupe: {} }, [...records, ...repeats])).toEqual(records);
  });
});

describe('alert', () => {
  test('a burst gives an alert at once, and one summary', async () => {
    const queue = await openQueue({ alert: ALERT });
    const records = burst(300, T0 + 56 * SECOND, { system: 'shop', msg: 'payment failed\n  at pay' }, 500);
    await queue.write(records.slice(0, 10));
    expect(await queue.delivered()).toEqual([
      {
        time: '2020-01-01T00:01:00.500Z',
        level: 'error',
        msg: '10 records in 4.5s from shop: payment failed',
        count: 10,
        first: '2020-01-01T00:00:56.000Z',
        last: '2020-01-01T00:01:00.500Z',
        system: 'shop',
        sample: records[9],
      },
    ]);
    await queue.write(records.slice(10));
    expect((await queue.finish()).slice(1)).toMatchObject([
      { msg: '290 more records in 2.4m from shop: payment failed', summary: true, sample: records[10] },
    ]);
    expect(queue.sink('q/out')).toMatchObject({ delivered: 2, droppedBy: { alert: 298 } });
    expect(queue.pipeline.status().problems).toEqual([]);
  });

  test('a summary is sent when its cooldown ends, with no further record', async () => {
    const queue = await openQueue({ alert: { cooldown: '300ms' } });
    await queue.write([{}, {}, {}]);
    await until(() => queue.out.records.length === 2);
    expect(valuesOf(await queue.finish(), 'count')).toEqual([1, 2]);
  });

  test("a backlog's summary comes before its group's next alert", async () => {
    const records = [...burst(30, T0), ...burst(40, T0 + HOUR)];
    expect(await countsOf({ alert: ALERT }, records)).toEqual([10, 20, 10, 30]);
  });

  test('a record from the far future, or live traffic, neither ends a cooldown nor is silenced by it', async () => {
    const old = burst(30, T0);
    const others = [...burst(1, FUTURE), ...burst(5, Date.now())];
    const alert = { ...ALERT, count: 1 };
    const counts = await countsOf({ alert }, [...old.slice(0, 15), ...others, ...old.slice(15)]);
    expect(counts).toEqual([1, 1, 1, 29, 4]);
  });

  test('files of the same hours count together, though one is read after the other', async () => {
    const queue = await openQueue({ alert: ALERT });
    await queue.write([...burst(6, T0), ...burst(500, T0 + HOUR, {}, MINUTE)], '/a.log');
    await queue.write(burst(4, T0 + SECOND), '/b.log');
    expect(await queue.finish()).toMatchObject([{ count: 10, first: new Date(T0).toISOString() }]);
  });

  test('where, dedupe and throttle come first', async () => {
    const queue = await openQueue({
      where: { n: { gte: 10 } },
      dedupe: { by: 'n' },
      throttle: { max: 25 },
      alert: ALERT,
    });
    await queue.write([...burst(50, T0), ...burst(50, T0)]);
    expect(valuesOf(await queue.finish(), 'count')).toEqual([10, 15]);
    expect(queue.sink('q/out').droppedBy).toEqual({ dedupe: 40, throttle: 15, alert: 23 });
  });

  test('a queue retains the records behind its alerts, and not its repeats', async () => {
    const queue = await openQueue({ dedupe: { by: 'n' }, alert: ALERT, retain: { for: '1d' } });
    await queue.write([...burst(30, T0), ...burst(30, T0)]);
    expect(valuesOf(await queue.finish(), 'count')).toEqual([10, 20]);
    expect(queue.pipeline.status().retained.q).toMatchObject({ records: 30, droppedBy: { dedupe: 30 } });
  });

  test.each([
    ['small', {}],
    ['long', { text: 'x'.repeat(50_000) }],
    ['wide', { list: range(0, 20_000) }],
  ])('what the queue hides is nowhere in the alerts of %s records', async (_, padding) => {
    const options = {
      alert: { by: ['system', 'token', 'user.name', 'to', 'region'] },
      redact: ['token', 'service'],
      steps: [{ remove: 'user.name' }, { mask: 'email' }],
    };
    const secrets = {
      service: 'secret1.eu',
      token: 'secret2',
      user: { name: 'secret3' },
      to: 'secret4@example.com',
    };
    const record = { ...secrets, region: 'eu', msg: 'mail to secret5@example.com failed', ...padding };
    const alerts = await through(options, [record, record]);
    expect(JSON.stringify(alerts)).not.toContain('secret');
    expect(JSON.stringify(alerts).length).toBeLessThan(10_000);
    const shown = {
      token: '[Redacted]',
      region: 'eu',
      msg: expect.stringMatching(/region eu\): mail to .* failed$/),
    };
    expect(alerts).toMatchObject([shown, shown]);
  });

  test("a step that renames the group's field or the message takes neither from the alert", async () => {
    const steps = [
      { rename: { host: 'server', msg: 'text' } },
      { rename: { server: 'node', req: 'request' } },
    ];
    const record = { host: 'h1', req: { id: 7 }, msg: 'down' };
    expect(await through({ alert: { by: ['host', 'req.id'] }, steps }, [record])).toMatchObject([
      { text: '1 record (host h1, req.id 7): down', node: 'h1', sample: { node: 'h1', text: 'down' } },
    ]);
  });

  test('what a step puts around a message is in the alert once', async () => {
    const steps = [{ set: { msg: '[prod] {msg}' } }];
    expect(await through({ alert: {}, steps }, [{ msg: 'down' }])).toMatchObject([
      { msg: '[prod] 1 record: down', sample: { msg: '[prod] down' } },
    ]);
  });

  test('a parse step reads the sample, and leaves the alert alone', async () => {
    const steps = [{ parse: { format: 'logfmt' }, when: { level: 'error' } }];
    const [alert] = await through({ alert: {}, steps }, [{ level: 50, msg: 'retry=3 db=eu' }]);
    expect(alert).toMatchObject({ count: 1, sample: { db: 'eu' } });
    expect(Object.keys(alert)).toEqual(['time', 'level', 'msg', 'count', 'first', 'last', 'sample']);
  });

  test('a large sample is cut, and keeps the digits of its numbers', async () => {
    const line = `{"id":9007199254740993,"text":"\\"${'é'.repeat(20_000)}"}\n`;
    const [{ msg, sample }] = await through({ alert: { by: 'id' } }, line);
    expect(msg).toBe('1 record (id 9007199254740993)');
    expect(sample.text).toBe(`"${'é'.repeat(1999)}…`);
  });

  test("a group's field does not replace one of the alert's own", async () => {
    const [alert] = await through({ alert: { by: ['msg', 'count'] } }, [{ msg: 'full', count: 7 }]);
    expect(alert).toMatchObject({ msg: '1 record (count 7): full', count: 1, sample: { count: 7 } });
  });
});

describe('a change of config', () => {
  const reload = (queue: Awaited<ReturnType<typeof openQueue>>, options: object, top?: object) =>
    queue.pipeline.reload(configIn(queue.dir, configWith(options, top)), {});

  test('keeps the windows of an option that it leaves alone, and a summary hides what is hidden by then', async () => {
    const queue = await openQueue({ dedupe: { by: 'n', for: '1h' }, alert: ALERT });
    await queue.write(burst(15, Date.now(), { token: 'secret' }));
    await reload(queue, {
      dedupe: { by: 'n', for: '1h' },
      alert: ALERT,
      where: { n: { lt: 18 } },
      redact: 'token',
    });
    await queue.write(burst(20, Date.now()));
    expect(await queue.finish()).toMatchObject([
      { count: 10 },
      { count: 8, sample: { token: '[Redacted]' } },
    ]);
  });

  test('a summary hides what the top of the config has come to hide', async () => {
    const alert = { ...ALERT, by: ['token'] };
    const queue = await openQueue({ alert });
    await queue.write(
      burst(15, Date.now(), { token: 'secret', pin: 'secret', msg: 'to secret@example.com' }),
    );
    await reload(queue, { alert }, { redact: 'token', steps: [{ remove: 'pin' }, { mask: 'email' }] });
    const [, summary] = await queue.finish();
    expect(summary).toMatchObject({ count: 5, token: '[Redacted]' });
    expect(JSON.stringify(summary)).not.toContain('secret');
  });

  test('a new remove reaches the sample of an alert that waits for its sink', async () => {
    const queue = await openQueue({ alert: {} });
    await queue.pipeline.setPaused('q/out', true);
    await queue.write([{ token: 'secret' }]);
    await reload(queue, { alert: {}, steps: [{ remove: 'token' }] });
    await queue.pipeline.setPaused('q/out', false);
    expect(await queue.finish()).toMatchObject([{ sample: { token: '[Redacted]' } }]);
  });

  test('a new redact reaches the sample of an alert that waits for its sink', async () => {
    const queue = await openQueue({ alert: {} });
    await queue.pipeline.setPaused('q/out', true);
    await queue.write([{ token: 'secret', 'x-key': 'secret' }]);
    await reload(queue, { alert: {}, redact: ['token', '["x-key"]', `${'a.'.repeat(31)}a`] });
    await queue.pipeline.setPaused('q/out', false);
    expect(await queue.finish()).toMatchObject([{ sample: { token: '[Redacted]', 'x-key': '[Redacted]' } }]);
  });

  test('short runs send one early summary in a cooldown, and the first run after it sends the rest', async () => {
    const [dir, out] = [scratch(), testSink()];
    async function shortRun(errors: number) {
      const queue = await openQueue({ alert: ALERT }, dir, out);
      await queue.write(burst(errors, Date.now()));
      const counts = valuesOf(await queue.finish(), 'count');
      await queue.close();
      return { counts, messages: queue.messages.join() };
    }
    expect((await shortRun(15)).counts).toEqual([10, 5]);
    await shortRun(3);
    expect(await shortRun(4)).toEqual({
      counts: [10, 5],
      messages: expect.stringContaining('7 records waits'),
    });
    vi.setSystemTime(Date.now() + HOUR);
    onTestFinished(() => void vi.useRealTimers());
    expect((await shortRun(0)).counts).toEqual([10, 5, 7]);
  });

  test.each(['reload', 'restart'])('sends the summaries of an alert that a %s removes, once', async (how) => {
    let queue = await openQueue({});
    await reload(queue, { alert: ALERT });
    await queue.write(burst(15, Date.now()));
    await queue.delivered();
    if (how === 'reload') await reload(queue, {});
    for (const options of [{}, { alert: ALERT }]) {
      await queue.delivered();
      await queue.close();
      queue = await openQueue(options, queue.dir, queue.out);
    }
    await queue.write(burst(10, Date.now()));
    expect(valuesOf(await queue.finish(), 'count')).toEqual([10, 5, 10]);
  });
});

test.each([
  [{ throttle: {} }, /throttle.*max/],
  [{ throttle: { max: 0 } }, /throttle\.max/],
  [{ dedupe: { for: 60 } }, /duration with its unit/],
  [{ dedupe: { for: 0 } }, /at least 1ms/],
  [{ dedupe: { by: [] } }, /name a field/],
  [{ alert: { within: '5w' } }, /at most 30d/],
  [{ dedupe: { by: 'system, msg' } }, /put several in a list/],
  [{ alert: { by: '*.id' } }, /name one field/],
])('%j is refused', (options, message) => {
  expect(() => configIn(scratch(), configWith(options))).toThrow(message);
});
