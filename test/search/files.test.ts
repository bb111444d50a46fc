import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync, constants as zlib } from 'node:zlib';
import { expect, test } from 'vitest';
import { parseConfig } from '../../src/config/load.js';
import { type Files, searchFiles } from '../../src/search/files/index.js';
import { parseQuery, type QueryText } from '../../src/search/query.js';
import { ndjson, scratch } from '../support/index.js';
import { collect } from './support.js';

const START = Date.parse('2026-01-01T00:00:00Z');
const QUEUES = 'queues: { all: { bindings: ["#"], sinks: { file: { type: disk, path: out/all.log } } } }\n';

function folder(files: Record<string, string | Buffer>, config = '') {
  const dir = scratch(files);
  const loaded = parseConfig(config + QUEUES, join(dir, 'topiclog.yaml'));
  const search = (query: QueryText = {}, { paths = ['**'], ...rest }: Partial<Files> = {}, after?: number) =>
    collect(
      (control) =>
        searchFiles(
          loaded,
          parseQuery(query),
          { ...rest, paths: paths.map((path) => join(dir, path)) },
          control,
        ),
      after,
    );
  return { dir, search };
}

const numbered = (names: string[], record: (n: number) => object) =>
  Object.fromEntries(
    names.map((name, n) => [name, (name.endsWith('.gz') ? gzipSync : String)(ndjson([record(n)]))]),
  );

test.each([
  [['app.log.10.gz', 'app.log.9.gz', 'app.log.2', 'app.log.1', 'app.log']],
  [['app.log-20261231.gz', 'app.log-20270101', 'app.log']],
  [['app.2027-01-01T09-00-00-000Z.log.gz', 'app.2027-01-01T10-00-00-000Z.log', 'app.log']],
  [['api-out__2026-12-31_00-00-00.log.gz', 'api-out__2027-01-01_00-00-00.log', 'api-out.log']],
  [['api-0__2026-12-31_00-00-00.log', 'api-0.log', 'api-1__2026-12-31_00-00-00.log', 'api-1.log']],
  [['worker-1.log.2.gz', 'worker-1.log.1', 'worker-1.log', 'worker-2.log.1', 'worker-2.log']],
  [['app-2027-01-01.log.gz', 'app-2027-01-02.log', 'app-2027-01-10.log']],
  [['20261231-0000-01-app.log.gz', '20261231-0000-02-app.log', 'app.log']],
])('records with no time come in the order of rotation: %j', async (names) => {
  const { dir, search } = folder(numbered(names, (n) => ({ n })));
  for (const name of names) utimesSync(join(dir, name), 1e9, 1e9);
  expect((await search()).records.map(({ n }) => n)).toEqual([...names.keys()]);
});

test("under any names, the records' times give the order, and a file that is named twice is read once", async () => {
  const { search } = folder(
    numbered(['z.gz', 'app.log.1', 'app.log.2', 'b/a.log'], (n) => ({ n, time: START + n })),
  );
  const { found, records } = await search({}, { paths: ['app.log.2', '**'] });
  expect(records.map(({ n }) => n)).toEqual([0, 1, 2, 3]);
  expect((await search({}, {}, found[1].position)).found).toEqual(found.slice(2));
});

test("several services' files are merged by time, through rotation and across chunks", async () => {
  const names = ['api.log.1.gz', 'api.log', 'db.log', ...Array.from({ length: 9 }, (_, n) => `pod${n}.log`)];
  const logs = names.map((): object[] => []);
  const count = 12_000;
  for (let n = 0; n < count; n++) {
    const log = n % 3 === 0 ? Number(n > count / 2) : n % 3 === 1 ? 2 : 3 + (Math.floor(n / 30) % 9);
    logs[log].push({ n, time: START + n, system: `s${log}`, pad: 'x'.repeat(300) });
    if (n === 1000) logs[log].push({ n: n + 0.5, system: `s${log}` });
  }
  const contents = names.map((name, at) => [
    name,
    (name.endsWith('.gz') ? gzipSync : String)(ndjson(logs[at])),
  ]);
  const { search } = folder({ ...Object.fromEntries(contents), 'empty.log': '' });
  const { found, records } = await search();
  expect(records.map(({ n }) => n)).toEqual([...Array(count).keys()].toSpliced(1001, 0, 1000.5));
  expect(found.filter(({ key }, at) => key !== `${records[at].system}.info.common`)).toEqual([]);
  expect((await search({}, {}, found[count - 9].position)).found).toEqual(found.slice(count - 8));
  const rare = await search({ where: ['{ n: [11000, 7, 9000, 5, 6] }'] });
  expect(rare.records.map(({ n }) => n)).toEqual([5, 6, 7, 9000, 11_000]);
});

test('a banner with no time does not hold back its file, and more files than can be open are all read', async () => {
  const { search } = folder({
    'a.log': 'starting\n2026-01-01T00:00:00Z one\n2026-01-01T00:00:02Z three\n',
    'b.log': '2026-01-01T00:00:01Z two\n',
  });
  expect((await search()).records.map(({ msg }) => msg.split(' ').at(-1))).toEqual([
    'starting',
    'one',
    'two',
    'three',
  ]);

  const many = Array.from({ length: 140 }, (_, n) => [
    `${n}.log`,
    ndjson([n, n + 140].map((n) => ({ n, time: START + n }))),
  ]);
  const { records } = await folder(Object.fromEntries(many)).search();
  expect(records.map(({ n }) => n).sort((a, b) => a - b)).toEqual([...Array(280).keys()]);
});

const TEXT = '{"level":50,"msg":"é"}\n2026-01-01T00:00:00Z WARN é\n{"msg":"last é"}';
test.each([
  ['plain', 'a.log', TEXT],
  ['CRLF after a BOM', 'a.log', `\ufeff${TEXT.replaceAll('\n', '\r\n')}`],
  ['UTF-16', 'a.log', Buffer.from(`\ufeff${TEXT}`, 'utf16le')],
  ['two gzip members', 'a.gz', Buffer.concat([gzipSync(TEXT.slice(0, 30)), gzipSync(TEXT.slice(30))])],
])('JSON, text and an unfinished line are found in %s', async (_, name, content) => {
  const { found, records, gaps } = await folder({ [name]: content, 'empty.log': '', 'empty.gz': '' }).search({
    grep: ['é'],
  });
  expect(found.map(({ key }) => key)).toEqual(['app.error.common', 'app.warn.common', 'app.info.common']);
  expect(records[1]).toEqual({ level: 'warn', time: START, msg: '2026-01-01T00:00:00Z WARN é' });
  expect(gaps).toEqual([]);
});

test.each([300, 40_000])(
  'all that a truncated gzip file of %i records holds is searched, and the rest goes on',
  async (count) => {
    const whole = gzipSync(
      ndjson(Array.from({ length: count }, (_, n) => ({ time: START, n, pad: 'x'.repeat(50) }))),
    );
    const cut = whole.subarray(0, whole.length * 0.8);
    const readable = `${gunzipSync(cut, { finishFlush: zlib.Z_SYNC_FLUSH })}`.split('}').length - 1;
    const { search } = folder({ 'a.gz': cut, 'b.log': ndjson([{ time: START + 1, n: -1 }]) });
    const { lines, gaps } = await search({ where: ['n'] }, { paths: ['a.gz', 'b.log', 'gone.log', '*.xyz'] });
    expect(lines.length).toBe(readable + 1);
    expect(gaps.map(({ message }) => message)).toEqual([
      expect.stringContaining('gone.log: there is no such file'),
      expect.stringContaining('no file matches'),
      expect.stringContaining('a.gz is truncated or damaged'),
    ]);
  },
);

test('a rare text is found in a line longer than any buffer, and in text that takes its time from the line before', async () => {
  const filler = ndjson(Array.from({ length: 3000 }, (_, n) => ({ time: START, n })));
  const long = ndjson([{ time: START, pad: 'x'.repeat(3e6), msg: 'needle' }]);
  const { search } = folder({
    'a.log': `${filler}${long}${filler}2026-01-02T00:00:00Z ERROR boom\n    at needle\n`,
  });
  expect((await search({ grep: ['needle'] })).found.map(({ time }) => time)).toEqual([
    START,
    START + 86_400_000,
  ]);
  expect((await search({ where: ['level=error', 'msg'] })).lines.length).toBe(1);
});

test("a rare value is found as a whole line of text, and inside a container's line", async () => {
  const records = Array.from({ length: 3000 }, (_, n) => ({ time: START, msg: 'filler', id: `r${n}` }));
  const docker = records.map((each) => ({
    log: ndjson([each]),
    stream: 'stdout',
    time: '2026-01-01T00:00:00Z',
  }));
  const { search } = folder({ 'a.log': `${ndjson(records)}boom\n`, 'docker.txt': ndjson(docker) });
  expect((await search({ where: ['msg=boom'] })).lines.length).toBe(1);
  expect((await search({ where: ['id=r29'] }, { paths: ['a.log'] })).records).toEqual([records[29]]);
  const inside = await search({ where: ['id=r2999'] }, { paths: ['docker.txt'], format: 'docker' });
  expect(inside.records).toMatchObject([records[2999]]);
});

test('a file is read as its source would, and an archive keeps its keys and ids', async () => {
  const access = '10.0.0.1 - - [01/Jan/2026:00:00:00 +0000] "GET /health HTTP/1.1" 502 5 "-" "curl"\n';
  const archived = { logKey: 'orders.created', logId: 'abc-7', msg: 'once', pw: 'x' };
  const { search } = folder(
    { 'access.log.1.gz': gzipSync(access), 'copy.txt': access, 'out/all.log': ndjson([archived]) },
    `redact: [pw]
steps: [{ set: { msg: "stepped" } }, { drop: { path: /health } }]
sources: { web: { type: file, paths: [access.log], format: nginx, defaults: { system: web } } }\n`,
  );
  const keysOf = async (files: Partial<Files>) =>
    (await search({ where: ['status=502'] }, files)).found.map(({ key }) => key);
  expect(await keysOf({})).toEqual(['web.error.common']);
  expect(await keysOf({ paths: ['copy.txt'], source: 'web' })).toEqual(['web.error.common']);
  expect(await keysOf({ paths: ['copy.txt'], format: 'nginx' })).toEqual(['app.error.common']);
  await expect(keysOf({ format: 'ngnix' })).rejects.toThrow('--format ngnix');
  const { found, records } = await search({ patterns: ['orders.*'] });
  expect(found).toMatchObject([{ key: 'orders.created', id: 'abc-7' }]);
  expect(records).toEqual([{ ...archived, pw: '[Redacted]' }]);
});

test('the lines of a stack trace have the time of its first, wherever a chunk ends', async () => {
  const trace = (n: number) =>
    `2026-01-01T00:00:00Z ERROR boom\n${`    at ${'frame'.repeat(20)}\n`.repeat(25)}    at last${n}.\n`;
  const log = Array.from({ length: 900 }, (_, n) => trace(n)).join('');
  const { search } = folder({ 'a.log': log });
  const cut = Number(/last(\d+)/.exec(log.slice(2 * 2 ** 20))?.[1]);
  expect((await search({ grep: [`last${cut}.`] })).found).toMatchObject([{ time: START }]);
  expect((await search({ since: '2026-01-02' })).found).toEqual([]);
});

test('an archive is shown without what its queue hides now, and is not stepped again', async () => {
  const written = { token: 'secret', card: 'secret', msg: '[eu] to secret@example.com', pin: 'kept' };
  const dir = scratch({ 'a.log': ndjson([written]), 'alerts.log': ndjson([{ sample: written }]) });
  const edits = `bindings: ["#"], redact: [token],
    steps: [{ remove: [card, pin] }, { mask: email }, { set: { msg: "[eu] {msg}" } }, { rename: { id: pin } }]`;
  const config = parseConfig(
    `queues:
  a: { ${edits}, sinks: { file: { type: disk, path: a.log } } }
  b: { ${edits}, alert: {}, sinks: { file: { type: disk, path: alerts.log } } }`,
    join(dir, 'topiclog.yaml'),
  );
  const { records } = await collect(() =>
    searchFiles(config, parseQuery({}), { paths: [join(dir, '*.log')] }),
  );
  const shown = { token: '[Redacted]', msg: '[eu] to [Redacted]', pin: 'kept' };
  expect(records).toEqual(expect.arrayContaining([shown, { sample: { ...shown, card: '[Redacted]' } }]));
});

test('gzip under another name is reported, and not taken for text', async () => {
  const { lines, gaps } = await folder({ 'a.log': gzipSync(TEXT) }).search();
  expect(lines).toEqual([]);
  expect(gaps).toEqual([{ kind: 'unread', message: expect.stringContaining('a.log is gzipped') }]);
});
