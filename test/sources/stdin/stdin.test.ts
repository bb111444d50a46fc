import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  BIN,
  linesOf,
  ndjson,
  runCli,
  scratch,
  startDaemon,
  startProcess,
  textOf,
  until,
} from '../../support/index.js';
import { closed, configFor, connectTo, portIn } from '../listening.js';

const project = (options = {}, files = {}) =>
  scratch({ 'topiclog.yaml': configFor({ type: 'stdin', ...options }), ...files });
const MANY = ndjson(Array.from({ length: 100_000 }, (_, n) => ({ n })));
const shell = (cwd: string, line: string) =>
  startProcess('sh', ['-c', line], { cwd, env: { NODE: process.execPath, BIN } }).exited;

test('the end of a pipe ends the run, and takes a last line without a newline', async () => {
  const cwd = project();
  expect((await runCli(['run'], { cwd, input: `${MANY}{"last":1}` })).code).toBe(0);
  expect(textOf(cwd, 'out.log')).toBe(`${MANY}{"last":1}\n`);
});

test('a redirected file is read to its end', async () => {
  const cwd = project({}, { 'in.log': MANY });
  expect((await shell(cwd, '"$NODE" "$BIN" run < in.log')).code).toBe(0);
  expect(textOf(cwd, 'out.log')).toBe(MANY);
});

test('a folder is an error', async () => {
  const result = await shell(project(), '"$NODE" "$BIN" run < .');
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('cannot read stdin: EISDIR') });
});

test("a stop reads on, for the app's last words", async () => {
  // A second source shows when the stop has begun, by closing its connection.
  const config = JSON.parse(configFor({ type: 'stdin' }));
  config.sources.witness = { type: 'tcp', listen: 0 };
  const cwd = scratch({ 'topiclog.yaml': JSON.stringify(config) });
  const daemon = await startDaemon({ cwd, input: true });
  const witness = await connectTo(portIn(daemon.output.stderr));
  const exited = daemon.stop();
  await closed(witness);
  daemon.child.stdin?.end('{"msg":"bye"}\n');
  expect((await exited).code).toBe(0);
  expect(linesOf(cwd, 'out.log')).toEqual(['{"msg":"bye"}']);
});

async function reload(daemon, cwd: string, sources: object) {
  const from = daemon.output.stderr.length;
  writeFileSync(join(cwd, 'topiclog.yaml'), configFor({}, { sources }));
  await until(() => /reloaded|restart|cannot start/.test(daemon.output.stderr.slice(from)));
  return daemon.output.stderr.slice(from);
}

const STDIN = { type: 'stdin' };
const TCP = { type: 'tcp', listen: 0 };

test.each([
  ['changes', { in: STDIN }, { in: { ...STDIN, format: 'json' } }],
  ['renames', { in: STDIN }, { other: STDIN }],
  ['removes', { in: STDIN, net: TCP }, { net: TCP }],
  ['replaces the implied', {}, { in: STDIN }],
])('a reload that %s stdin source is refused, and the pipe is read on', async (_, before, after) => {
  const cwd = scratch({ 'topiclog.yaml': configFor({}, { sources: before }) });
  const daemon = await startDaemon({ cwd, input: true });
  daemon.child.stdin?.write('{"n":1}\n{"n"');
  expect(await reload(daemon, cwd, after)).toMatch(/source ".+" is reading stdin, .* needs a restart/);
  daemon.child.stdin?.end(':2}\n');
  expect((await daemon.stop()).code).toBe(0);
  expect(linesOf(cwd, 'out.log')).toEqual(['{"n":1}', '{"n":2}']);
});

test("a reload applies a stdin source's new steps", async () => {
  const cwd = project();
  const daemon = await startDaemon({ cwd, input: true });
  expect(await reload(daemon, cwd, { in: { ...STDIN, steps: [{ remove: ['a'] }] } })).toContain('reloaded');
  daemon.child.stdin?.end('{"a":1,"b":2}\n');
  await daemon.exited;
  expect(linesOf(cwd, 'out.log')).toEqual(['{"b":2}']);
});

test('a stdin source that a failed reload has closed is not taken for a working one', async () => {
  const cwd = project(TCP);
  const daemon = await startDaemon({ cwd, input: true });
  const taken = { type: 'http', listen: portIn(daemon.output.stderr) };
  expect(await reload(daemon, cwd, { in: TCP, pipe: STDIN, taken })).toContain('"taken" cannot start');
  expect(await reload(daemon, cwd, { in: TCP, pipe: STDIN })).toContain('reading it needs a restart');
});

test('a stack trace is taken after its timeout, and a stop does not wait for ever on an open pipe', async () => {
  const cwd = project({ multiline: { start: '^\\S', timeout: '100ms' } });
  const daemon = await startDaemon({ cwd, input: true });
  daemon.child.stdin?.write('Error\n  at f\n');
  await until(() => linesOf(cwd, 'out.log').length === 1);
  daemon.child.stdin?.write('unfinished');
  expect((await daemon.stop()).code).toBe(0);
  expect(linesOf(cwd, 'out.log').map((line) => JSON.parse(line).msg)).toEqual([
    'Error\n  at f',
    'unfinished',
  ]);
});

test.each(['cat in.log | "$NODE" "$BIN" run --once', '"$NODE" "$BIN" run --once < in.log'])(
  'a record over maxRecord fails %s, as it does in a file',
  async (line) => {
    const cwd = project({ maxRecord: '1KiB' }, { 'in.log': ndjson([{ msg: 'x'.repeat(2000) }, { n: 1 }]) });
    expect(await shell(cwd, line)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('1 over maxRecord'),
    });
    expect(linesOf(cwd, 'out.log')).toHaveLength(1);
  },
);
