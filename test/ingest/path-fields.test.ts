import { appendFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PathFields } from '../../src/ingest/path-fields.js';
import { PathPattern, pathPatternProblem } from '../../src/ingest/path-pattern.js';
import { linesOf, runCli, scratch } from '../support/index.js';

function fieldsOf(pattern: string, path: string) {
  const found = new PathPattern(pattern, '/etc/{app} (1)').match(path);
  return found && Object.fromEntries(found);
}

test.each([
  ['{app}-{id}.log', '/var/web-api-7.log', { app: 'web-api', id: '7' }],
  ['/var/{app}/**/*.log', '/var/web/a.log', { app: 'web' }],
  ['/var/{app}/**', '/var/web/a/b/c', { app: 'web' }],
  ['**/jobs/{job}.?', '/a/b/jobs/x.1', { job: 'x' }],
  ['./logs/{app}.log', '/etc/{app} (1)/logs/é.log', { app: 'é' }],
  ['../{app}/a+b.log', '/etc/web/a+b.log', { app: 'web' }],
  ['/var/{app}.log', '/var/a/b.log', undefined],
  ['/var/{app}.log', '/var/a-log', undefined],
  ['{app}/*', '/etc/a.log', undefined],
])('%s on %s', (pattern, path, fields) => expect(fieldsOf(pattern, path)).toEqual(fields));

test('any names in a path come back as they are', () => {
  const name = fc.string({ unit: 'grapheme', minLength: 1 }).filter((text) => !text.includes('/'));
  const literal = name.filter((text) => !/[{}[\]*?]/.test(text));
  fc.assert(
    fc.property(literal, name, name, (folder, a, b) => {
      expect(fieldsOf(`/${folder}/{a}/{b}.log`, `/${folder}/${a}/${b}.log`)).toEqual({ a, b });
    }),
    { seed: 1 },
  );
});

test.each([
  ['/var/*.log', 'names no field'],
  ['/var/{a,b}/{app}', 'only {name}'],
  ['/var/{app', 'only {name}'],
  ['{a}{b}', 'between them'],
  ['{a}/{a}', 'twice'],
  ['{a}/{a.b}', 'cannot hold'],
  ['{a..b}', "not a field's name"],
])('%s is refused', (pattern, cause) => expect(pathPatternProblem(pattern)).toContain(cause));

test.each([
  ['{}', '{"k":{"a":"x\\"","b":"{y}"}}'],
  ['{ "n": 1.0 }', '{ "n": 1.0 ,"k":{"a":"x\\"","b":"{y}"}}'],
  ['{"k":{"a":[1],"c":2},"n":1}', '{"k":{"a":"x\\"","c":2,"b":"{y}"},"n":1}'],
  ['{"k.a":1,"k.b":2,"k.a":3}', '{"k.a":"x\\"","k.b":"{y}","k.a":"x\\""}'],
  ['{"k":7}', '{"k":7,"k.a":"x\\"","k.b":"{y}"}'],
])('the fields replace those of %s and leave the rest', (record, expected) => {
  const fields = new PathFields(['/{k.a}/{k.b}'], '/');
  fields.setPaths(['/x"/{y}']);
  expect(String(fields.apply(Buffer.from(`${record}\n${record}\n`)))).toBe(`${expected}\n${expected}\n`);
});

const configOf = (source: object, rest: object = {}) =>
  JSON.stringify({
    spool: { dir: 'spool' },
    sources: { apps: { type: 'file', paths: ['logs/*'], ...source } },
    queues: {
      all: { bindings: ['#'], sinks: { file: { type: 'disk', path: 'out.log', includeKey: true } } },
    },
    ...rest,
  });

test("rotated files and links have their log's fields, and a path that does not match is named", async () => {
  const cwd = scratch({
    'topiclog.yaml': configOf({
      pathFields: ['logs/{svc}.log', 'store/{svc}/*'],
      defaults: { system: '{svc}' },
      addFields: { from: 'at {svc}' },
      steps: [{ set: { copy: '{system}' } }],
    }),
    'logs/web.log': 'a\n',
    'logs/old.log.2': 'b\n',
    'logs/notes.txt': 'c\n',
    'store/db/1': 'd\n',
  });
  symlinkSync('../store/db/1', join(cwd, 'logs/current'));
  const { stderr } = await runCli(['run', '--once'], { cwd });
  expect(stderr.match(/\S+(?=: its path does not match "pathFields")/g)).toEqual([
    join(cwd, 'logs/notes.txt'),
  ]);
  expect(stderr).not.toContain('warning');
  appendFileSync(join(cwd, 'logs/web.log'), 'e\n');
  renameSync(join(cwd, 'logs/web.log'), join(cwd, 'logs/web.1.log'));
  writeFileSync(join(cwd, 'logs/web.log'), 'f\n');
  await runCli(['run', '--once'], { cwd });
  const records = linesOf(cwd, 'out.log').map((line) => JSON.parse(line));
  expect(records.map(({ msg, svc, logKey, from, copy }) => [msg, svc, logKey, from, copy]).sort()).toEqual(
    Object.entries({ a: 'web', b: 'old', c: undefined, d: 'db', e: 'web', f: 'web' }).map(([msg, svc]) => [
      ...[msg, svc, `${svc ?? 'app'}.info.common`, `at ${svc ?? ''}`, svc ?? 'app'],
    ]),
  );
});

test('route and tests take the fields from the file that they are given, and ask for one', async () => {
  const fields = { system: 'web', user: '[Redacted]' };
  const tests = [{ source: 'apps', file: 'logs/web-ann.log', record: { system: 'own' }, fields }];
  const cwd = scratch({
    'topiclog.yaml': configOf({ pathFields: '{system}-{user}.log' }, { tests, redact: ['user'] }),
  });
  expect(await runCli(['check'], { cwd })).toMatchObject({ code: 0, stderr: '' });
  const route = (...args: string[]) => runCli(['route', '--source', 'apps', ...args, 'a line'], { cwd });
  expect((await route('--file', 'logs/db-bo.log')).stdout).toContain('db.info.common');
  expect((await route()).stderr).toContain("takes fields from the file's path; give one");
});
