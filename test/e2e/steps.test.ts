// Steps as an operator and an app meet them.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseConfig } from '../../src/config/load.js';
import { appFolder } from '../support/apps.js';
import {
  freePort,
  linesOf,
  ndjson,
  runCli,
  scratch,
  startDaemon,
  startProcess,
  until,
} from '../support/index.js';

const ALL = 'queues: { all: { bindings: "#", sinks: { file: { type: disk, path: out.log } } } }\n';

test('dropped records are counted, and are not read again', async () => {
  const config = `sources: { in: { type: file, paths: in.log, steps: [{ drop: { n: { gt: 0 } } }] } }\n${ALL}`;
  const cwd = scratch({ 'topiclog.yaml': config, 'in.log': ndjson([{ n: 1 }, { n: 2 }]) });
  const first = await runCli(['run', '--once'], { cwd });
  expect(first).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/read 2 new records.*2 dropped by steps/),
  });
  expect((await runCli(['run', '--once'], { cwd })).stderr).toContain('read 0 new records');
});

test('status counts the lines that did not fit, and the failures of steps', async () => {
  const source = '{ type: file, paths: in.log, format: nginx, steps: [{ parse: { format: json } }] }';
  const cwd = scratch({ 'topiclog.yaml': `sources: { in: ${source} }\n${ALL}`, 'in.log': 'one\ntwo\n' });
  await startDaemon({ cwd });
  await until(async () =>
    expect((await runCli(['status'], { cwd })).stdout).toContain(
      'in: 2 lines did not fit its format\nin: 2 failures of steps',
    ),
  );
});

test('a sender is answered for what is dropped; a change of steps keeps its connection, and a broken module is refused', async () => {
  const [tcp, http, admin] = [await freePort(), await freePort(), await freePort()];
  const configWith = (step: string) => `
admin: { listen: ${admin} }
sources:
  tcp: { type: tcp, listen: ${tcp}, steps: [${step}] }
  web: { type: http, listen: ${http}, steps: [{ drop: { level: info } }] }
${ALL}`;
  const cwd = scratch({ 'topiclog.yaml': configWith('{ set: { v: 1 } }') });
  const daemon = await startDaemon({ cwd });
  expect(
    (
      await fetch(`http://127.0.0.1:${http}/logs`, {
        method: 'POST',
        headers: { 'content-type': 'application/x-ndjson' },
        body: '{}\n{}\n',
      })
    ).ok,
  ).toBe(true);
  const metrics = await (await fetch(`http://127.0.0.1:${admin}/metrics`)).text();
  expect(metrics).toContain('topiclog_source_dropped_total{source="web"} 2\n');
  const { sources } = JSON.parse((await runCli(['status', '--json'], { cwd })).stdout);
  expect(sources.web).toMatchObject({ received: 2, dropped: 2, failed: 0 });

  const socket = connect(tcp, '127.0.0.1');
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  async function expectNext(line: string) {
    const before = linesOf(cwd, 'out.log');
    socket.write('{}\n');
    await until(() => expect(linesOf(cwd, 'out.log')).toEqual([...before, line]));
  }
  await expectNext('{"v":1}');
  for (const [step, message] of [
    ['{ set: { v: 2 } }', 'reloaded'],
    ['{ module: ./gone.mjs }', 'sources.tcp.steps[0].module: cannot load ./gone.mjs'],
  ]) {
    writeFileSync(join(cwd, 'topiclog.yaml'), configWith(step));
    await until(() => daemon.output.stderr.includes(message));
    await expectNext('{"v":2}');
  }
});

const SHAPING = `
sources:
  in: { type: file, paths: in.log, steps: [{ drop: { path: /health } }] }
steps:
  - parse: { field: p, format: json }
  - { set: { type: important }, when: { id: { exists: true } } }
queues:
  all: { bindings: "#", steps: [{ remove: p }], sinks: { file: { type: disk, path: out.log } } }
`;

test('route shows each record after each step', async () => {
  const cwd = scratch({ 'topiclog.yaml': SHAPING });
  const input = '{"path":"/health"}\n{"p":"{\\"id\\":9007199254740993}"}\n{"p":"x"}';
  const parsed = '{"p":"{\\"id\\":9007199254740993}","id":9007199254740993';
  expect((await runCli(['route', '--source', 'in', input], { cwd })).stdout).toBe(`\
read                 {"path":"/health"}
its steps[0] (drop)  dropped
read                 {"p":"{\\"id\\":9007199254740993}"}
its steps[0] (drop)  skipped: its condition is not met
steps[0] (parse)     ${parsed}}
steps[1] (set)       ${parsed},"type":"important"}
app.info.important
  ->  all  by "#", to all/file
  in queue all
    steps[0] (remove)  {"id":9007199254740993,"type":"important"}
read                 {"p":"x"}
its steps[0] (drop)  skipped: its condition is not met
steps[0] (parse)     failed, and the record goes on: the text of p does not fit the format json
steps[1] (set)       skipped: its condition is not met
app.info.common
  ->  all  by "#", to all/file
  in queue all
    steps[0] (remove)  {}
`);
  const { stdout } = await runCli(['route', '--json', input.split('\n')[1]], { cwd });
  expect(stdout).toContain(`"record":${parsed},"type":"important"}`);
  expect(JSON.parse(stdout).steps.map(({ outcome }: { outcome: string }) => outcome)).toEqual([
    'changed',
    'changed',
  ]);
});

test('check holds records against their fields, and says what the steps did', async () => {
  const tests = `tests:
  - { record: { p: '{"r":{"status":502}}' }, fields: { r.status: 502, r: { status: 502 }, gone: null } }
  - { source: in, record: { path: /health }, queues: [] }
  - { record: { p: '{"status":"502"}' }, queues: all, fields: { status: 502, p: null } }
  - { source: in, record: { path: /health }, queues: all }
`;
  const { code, stdout, stderr } = await runCli(['check'], {
    cwd: scratch({ 'topiclog.yaml': SHAPING + tests }),
  });
  expect({ code, stdout }).toEqual({ code: 1, stdout: expect.stringContaining('2 of 4 tests failed') });
  expect(stderr).toContain(
    'test 3 failed: expected status to be 502, but it is "502"; p to be missing, but it is "{',
  );
  expect(stderr).toContain('test 4 failed: its steps[0] (drop) drops the record');
});

test.each(['check', 'run'])('%s refuses an async module', async (command) => {
  const cwd = scratch({
    'topiclog.yaml': `steps: [{ module: a.mjs }]\n${ALL}`,
    'a.mjs': 'export default async (r) => r',
  });
  const { code, stderr } = await runCli([command], { cwd });
  expect([code > 0, stderr]).toEqual([true, expect.stringContaining('the default export of a.mjs is async')]);
});

test.each([
  ['steps: [{ sett: { a: 1 } }]', 'unknown option "sett"; did you mean "set"'],
  ['steps: [{ when: { a: 1 } }]', 'a step needs one of parse, set'],
  ['steps: [{ set: { a: 1 }, remove: b }]', 'a step does one thing'],
  ['steps: [{ set: { a: 1, when: { b: 2 } } }]', 'put "when" beside "set"'],
  ['steps: [{ set: { "a[0]": 1 } }]', "is not one field's name"],
  ['steps: [{ rename: { a: .b } }]', "is not one field's name"],
  ['steps: [{ drop: { a: { matches: "(" } } }]', 'Unterminated group'],
  ['steps: [{ drop: {} }]', 'expected conditions on fields'],
  ['steps: [{ parse: { field: a } }]', 'format'],
  ['transforms: []', 'did you mean "steps"'],
  ['queues: { q: { steps: [{ drop: { a: 1 } }], sinks: { c: { type: console } } } }', 'a queue cannot drop'],
])('%s is refused', (text, problem) => {
  expect(() => parseConfig(text.startsWith('queues') ? text : `${text}\n${ALL}`, 'c.yaml')).toThrow(problem);
});

test('set keeps the digits that a number would lose', () => {
  const config = `steps: [{ set: { a: 007, b: [12345678901234567890], c: 7, d: 1.50 } }]\n${ALL}`;
  expect(parseConfig(config, 'c.yaml').steps[0].set).toEqual({
    a: '007',
    b: ['12345678901234567890'],
    c: 7,
    d: 1.5,
  });
});

test("steps, a module among them, act on an app's records, on its console and in its files", async () => {
  const app = appFolder({
    'topiclog.yaml': `
steps: [{ module: ./step.mjs }, { rename: { a: b } }]
queues:
  all:
    bindings: "#"
    steps: [{ set: { q: 1 } }]
    sinks: { file: { type: disk, path: out.log }, out: { type: console } }`,
    'step.mjs': 'export default (r) => (r.skip ? null : { a: r.n })',
    'app.mjs': `import pino from 'pino';
      import { destination } from 'topiclog/pino';
      const log = pino(destination({ config: 'topiclog.yaml' }));
      log.info({ skip: true });
      log.info({ n: 7 });`,
  });
  const cwd = app.cwd;
  const ended = await startProcess(process.execPath, ['app.mjs'], { cwd }).exited;
  expect(ended).toMatchObject({ code: 0, stdout: '{"b":7,"q":1}\n', stderr: '' });
  expect(linesOf(cwd, 'out.log')).toEqual(['{"b":7,"q":1}']);
});
