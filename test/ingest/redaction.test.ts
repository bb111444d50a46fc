// One secret goes in through every source, format and encoding, and is looked for wherever records can be seen.
import { createSocket } from 'node:dgram';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encode } from '@msgpack/msgpack';
import type { Message } from 'amqplib';
import { expect, onTestFinished, test } from 'vitest';
import { MessageReader } from '../../src/sources/amqp/message-reader.js';
import { sourceOptions } from '../../src/sources/options.js';
import { readerWith } from '../record/support.js';
import { anyValue, otlpRequest, pairs } from '../sources/http/protobuf.js';
import { portIn, send } from '../sources/listening.js';
import { appFolder, TO_FILE } from '../support/apps.js';
import {
  linesOf,
  recordingReporter,
  runCli,
  scratch,
  startCli,
  startDaemon,
  startProcess,
  textOf,
  until,
} from '../support/index.js';
import { APP_LINES, LAST, MAX_RECORD, reveals, SECRET, SYSLOG_MESSAGES, VARIANTS } from './secrets.js';

const SINKS = {
  'rejects.mjs': "export default { deliver: () => ({ kind: 'rejected', reason: 'no' }) }",
  'down.mjs': "export default { deliver: () => ({ kind: 'retry', reason: 'down' }) }",
};
/** `mask` is a step at the top. The others say where `redact` stands. */
type Place = 'top' | 'queue' | 'mask' | 'nowhere';
const MASK = { mask: [{ pattern: 'hun\\w+' }] };

function configWith(place: Place, sources: object) {
  const redact = (here: Place) => (place === here ? ['password'] : []);
  const sinks = {
    file: { type: 'disk', path: 'out.log' },
    screen: { type: 'console' },
    rejects: { type: 'module', module: './rejects.mjs' },
    // It keeps every record in the spool.
    down: { type: 'module', module: './down.mjs' },
  };
  const queues = { all: { bindings: '#', redact: redact('queue'), sinks } };
  return JSON.stringify({ redact: redact('top'), steps: place === 'mask' ? [MASK] : [], sources, queues });
}

const revealingFiles = (dir: string) =>
  readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter(
    (name) => statSync(join(dir, name)).isFile() && reveals(readFileSync(join(dir, name))),
  );
const revealingLines = (text: string) => text.split('\n').filter(reveals);

/** Sends everything to one daemon, and gives all that can be seen afterwards. */
async function runAllSources(place: Place) {
  const inputs = scratch();
  const syslogs = ['tcp', 'udp'].flatMap((protocol) =>
    ['auto', 'logfmt'].flatMap((format) =>
      ['utf-8', 'shift_jis'].map((encoding) => ({
        type: 'syslog',
        listen: 0,
        protocol,
        format,
        encoding,
        maxRecord: MAX_RECORD,
      })),
    ),
  );
  const sources = Object.fromEntries([
    ...VARIANTS.flatMap(({ name, options }) => [
      [`file-${name}`, { type: 'file', paths: join(inputs, name, 'app.log'), ...options }],
      [`tcp-${name}`, { type: 'tcp', listen: 0, ...options }],
      [`http-${name}`, { type: 'http', listen: 0, ...options }],
    ]),
    ...syslogs.map((options, index) => [`syslog-${index}`, options]),
  ]);
  const cwd = scratch({ ...SINKS, 'topiclog.yaml': configWith(place, sources) });
  const daemon = await startDaemon({ cwd });
  const tail = startCli(['tail', '#'], { cwd });
  await until(() => tail.output.stderr.includes('showing new records'));
  const portOf = (name: string) =>
    Number(new RegExp(`source ${name} listens on \\S+:(\\d+)`).exec(daemon.output.stderr)?.[1]);

  for (const { name, stream, smallStream } of VARIANTS) {
    mkdirSync(join(inputs, name));
    writeFileSync(join(inputs, name, 'app.log'), stream);
    await send(portOf(`tcp-${name}`), stream);
    const url = `http://127.0.0.1:${portOf(`http-${name}`)}/logs`;
    expect((await fetch(url, { method: 'POST', body: smallStream })).status).toBe(204);
    const refusal = await fetch(url, { method: 'POST', body: stream });
    expect([refusal.status, reveals(await refusal.text())]).toEqual([413, false]);
  }
  const udp = createSocket('udp4');
  onTestFinished(() => void udp.close());
  for (const [index, { protocol }] of syslogs.entries()) {
    const port = portOf(`syslog-${index}`);
    if (protocol === 'tcp')
      await send(port, Buffer.concat(SYSLOG_MESSAGES.flatMap((each) => [each, Buffer.from('\n')])));
    else
      for (const each of SYSLOG_MESSAGES)
        await new Promise((sent) => udp.send(each, port, '127.0.0.1', sent));
  }

  const endsIn = (text: string) => text.split(LAST).length - 1;
  const all = Object.keys(sources).length;
  await until(() =>
    [textOf(cwd, 'out.log'), daemon.output.stdout, tail.output.stdout].every((text) => endsIn(text) === all),
  );
  const { stdout, stderr } = await daemon.stop();
  const deadLetters = async () => (await runCli(['dead', 'list', '--json'], { cwd })).stdout;
  return { cwd, sources, stdout, stderr, tail: tail.output.stdout, deadLetters };
}

test.each(['top', 'mask'] as const)(
  'redact or mask at the top leaves the secret nowhere: %s',
  async (place) => {
    const { cwd, stdout, stderr, tail, deadLetters } = await runAllSources(place);
    const dead = await deadLetters();
    expect(dead).toContain('over maxRecord');
    expect([stdout, stderr, tail, dead].flatMap(revealingLines)).toEqual([]);
    expect(readdirSync(join(cwd, '.topiclog/topiclog.yaml/segments'))).not.toEqual([]);
    expect(revealingFiles(cwd)).toEqual([]);
  },
);

test.each(['top', 'mask'] as const)('nor from the events of OTLP, Loki and forward: %s', async (place) => {
  const listener = { listen: 0, maxRecord: MAX_RECORD };
  const sources = { web: { type: 'http', ...listener }, fluent: { type: 'forward', ...listener } };
  const cwd = scratch({ ...SINKS, 'topiclog.yaml': configWith(place, sources) });
  const daemon = await startDaemon({ cwd });
  const portOf = (name: string) => portIn(daemon.output.stderr.split(`source ${name} `)[1]);
  const post = (path: string, body: object) =>
    fetch(`http://127.0.0.1:${portOf('web')}${path}`, {
      method: 'POST',
      body: JSON.stringify(body),
      headers: { 'content-type': 'application/json' },
    });
  const fields = { password: SECRET };
  const lines = [JSON.stringify(fields), `ERROR password=${SECRET}`, `{"password":"${SECRET}","cut`];
  await post(
    '/v1/logs',
    otlpRequest([...lines, fields].map((line) => ({ body: anyValue(line), attributes: pairs(fields) }))),
  );
  await post('/loki/api/v1/push', {
    streams: [{ stream: fields, values: lines.map((line) => ['1', line, fields]) }],
  });
  const long = 'x'.repeat(100_000);
  const records = [
    ...lines.map((log) => ({ log, ...fields })),
    fields,
    { ...fields, long },
    { log: 'a', ...fields, long },
  ];
  await send(portOf('fluent'), Buffer.from(encode(['app', records.map((record) => [0, record])])));

  await until(() => linesOf(cwd, 'out.log').length === 11);
  const { stdout, stderr } = await daemon.stop();
  const dead = (await runCli(['dead', 'list', '--json'], { cwd })).stdout;
  expect(dead).toContain('over maxRecord');
  expect([...[stdout, stderr, dead].flatMap(revealingLines), ...revealingFiles(cwd)]).toEqual([]);
});

test("a queue's redact keeps it from the queue's sinks and dead letters", async () => {
  const { cwd, stdout, stderr } = await runAllSources('queue');
  const dead = (await runCli(['dead', 'list', '--json'], { cwd })).stdout;
  expect(dead).toContain('[Redacted]');
  expect([textOf(cwd, 'out.log'), stdout, stderr, dead].flatMap(revealingLines)).toEqual([]);
});

test('without redact it is seen, until redact is added for the dead letters that are there', async () => {
  const { cwd, sources, stdout, tail, deadLetters } = await runAllSources('nowhere');
  expect([stdout, tail, await deadLetters()].map(reveals)).toEqual([true, true, true]);
  expect(revealingFiles(cwd)).toEqual(expect.arrayContaining(['out.log', expect.stringContaining('.seg')]));
  for (const place of ['top', 'mask'] as const) {
    writeFileSync(join(cwd, 'topiclog.yaml'), configWith(place, sources));
    expect(revealingLines(await deadLetters())).toEqual([]);
  }
  writeFileSync(join(cwd, 'topiclog.yaml'), configWith('queue', sources));
  const dead = (await runCli(['dead', 'list', '--json'], { cwd })).stdout;
  expect([dead.includes('[Redacted]'), revealingLines(dead)]).toEqual([true, []]);
});

test.each(VARIANTS.filter(({ name }) => /^(auto|logfmt)-utf/.test(name)))(
  'stdin and arguments, $name',
  async ({ options, stream }) => {
    const cwd = scratch({
      ...SINKS,
      'topiclog.yaml': configWith('top', { in: { type: 'stdin', ...options } }),
    });
    const file = join(scratch({ 'app.log': stream }), 'app.log');
    const { stdout, stderr } = await runCli(['run', '--once', '--drain', '100ms', file], {
      cwd,
      input: stream,
    });
    expect(linesOf(cwd, 'out.log').filter((line) => line.includes(LAST))).toHaveLength(2);
    expect([...revealingLines(stdout + stderr), ...revealingFiles(cwd)]).toEqual([]);
  },
);

test('a line that JSON makes six times as long is redacted in a heap of 16 times its size', async () => {
  const cwd = scratch({
    'topiclog.yaml':
      'redact: [password]\nqueues: { all: { bindings: "#", sinks: { file: { type: disk, path: out.log } } } }',
    'app.log': `password=${SECRET} 日 ${'\x01'.repeat(4_194_000)}\n`,
  });
  const env = { NODE_OPTIONS: '--max-old-space-size=64' };
  expect((await runCli(['run', '--once', 'app.log'], { cwd, env })).code).toBe(0);
  expect(readFileSync(join(cwd, 'out.log')).toString('utf8', 0, 100)).toContain(
    'password=\\"[Redacted]\\" 日',
  );
});

test.each(['top', 'mask'] as const)("an app's inbox: %s", async (place) => {
  const script = `import { destination } from 'topiclog/pino';
    import { open } from 'topiclog';
    const stream = destination({ deliver: false });
    const pipeline = await open({ deliver: false });
    for (const line of JSON.parse(process.env.LINES)) {
      stream.write(line);
      await pipeline.publish('a.b.c', 'got ' + line);
    }
    await pipeline.close();`;
  const { cwd } = appFolder({ ...SINKS, 'topiclog.yaml': configWith(place, {}), 'app.mjs': script });
  const env = { LINES: JSON.stringify(APP_LINES) };
  const { code, stderr } = await startProcess(process.execPath, ['app.mjs'], { cwd, env }).exited;
  await runCli(['send', '--no-deliver', 'a.b.c', `password=${SECRET}`], { cwd });
  const inbox = join(cwd, '.topiclog/topiclog.yaml/inbox');
  const records = readdirSync(inbox).flatMap((name) => linesOf(inbox, name).slice(1));
  expect([code, records.length]).toEqual([0, 2 * APP_LINES.length + 1]);
  expect([...revealingLines(stderr), ...records.filter(reveals)]).toEqual([]);
});

test('in an app, mask and remove come before the inbox and stdout, and each step acts once and in its turn', async () => {
  const steps = [
    { drop: { password: 'drop' } },
    { rename: { pw: 'password' } },
    { set: { trail: '{trail}a' } },
    { set: { type: 'vip' }, when: { password: SECRET } },
    { remove: 'password' },
    { mask: ['email', { pattern: '(x+)+y' }] },
    { set: { trail: '{trail}b', password: 'public' } },
  ];
  const sinks = {
    file: { type: 'disk', path: 'out.log', includeKey: true },
    screen: { type: 'console', format: 'json', includeKey: true },
  };
  const app = appFolder({
    'topiclog.yaml': JSON.stringify({
      spool: { dir: 'spool' },
      steps,
      queues: { all: { bindings: '#', sinks } },
    }),
  });
  const records = [
    { trail: '', pw: SECRET, msg: `to ${SECRET}@example.com` },
    { trail: '', password: 'drop', msg: SECRET },
    { trail: '', password: SECRET, msg: `${'x'.repeat(50)} ${SECRET}` },
  ];
  const script = (deliver: boolean) => `import { destination } from 'topiclog/pino';
    import { open } from 'topiclog';
    const records = ${JSON.stringify(records)};
    destination({ deliver: ${deliver} }).write(records.map((record) => JSON.stringify(record) + '\\n').join(''));
    const pipeline = await open({ deliver: false });
    await Promise.all(records.toReversed().map((record, n) => pipeline.publish('given.' + n, record)));
    await pipeline.close();`;
  const stepped = { trail: 'ab', msg: 'to [Redacted]', type: 'vip', password: 'public' };
  const keyed = ['app.info.vip', 'given.2'].map((logKey) => ({ ...stepped, logKey }));
  const spool = join(app.cwd, 'spool');

  const waiting = await app.run(script(false));
  expect([waiting.code, app.inboxes().length > 0, revealingFiles(spool)]).toEqual([0, true, []]);
  const daemon = await startDaemon({ cwd: app.cwd });
  await until(() => expect(app.records()).toMatchObject(keyed));
  expect(JSON.stringify((await app.status()).sources)).toMatch(/"received":6,.*"dropped":2,"failed":2/);
  const printing = await app.run(script(true));
  expect(JSON.parse(printing.stdout)).toEqual(keyed[0]);
  await until(() => expect(app.records()).toMatchObject([...keyed, ...keyed]));

  const { stdout, stderr } = await daemon.stop();
  const dead = (await app.cli('dead', 'list', '--json')).stdout;
  expect([dead.match(/took too long/g)?.length, stderr]).toEqual([
    4,
    expect.stringContaining('steps[5] (mask) failed'),
  ]);
  expect([dead, stdout, stderr, printing.stderr, waiting.stderr].flatMap(revealingLines)).toEqual([]);
  expect(revealingFiles(spool)).toEqual([]);
});

test("an inbox that was written under other steps gets the owner's from the first difference on", async () => {
  const config = (...steps: object[]) =>
    `${TO_FILE}steps: ${JSON.stringify([{ set: { trail: '{trail}a' } }, ...steps])}`;
  const app = appFolder({ 'topiclog.yaml': config({ remove: 'a' }) });
  await app.cli('send', '--no-deliver', 'a.b.c', '{"trail":"","a":1,"b":2}');
  writeFileSync(join(app.cwd, 'topiclog.yaml'), config({ remove: 'b' }));
  await app.cli('run', '--once');
  expect(linesOf(app.cwd, 'out.log')).toEqual(['{"trail":"a","logKey":"a.b.c"}']);
});

// Its broker is in the interop tests. All that a body goes through is here.
test.each(VARIANTS)('amqp, $name', ({ options, bodies }) => {
  const reader = new MessageReader(sourceOptions.parse(options), 'q', recordingReporter().report);
  const { ingest } = readerWith({ source: options, redact: ['password'] });
  const { input } = reader.read(
    bodies.map((content) => ({ content, properties: {}, fields: { exchange: '' } }) as Message),
  );
  const seen = [
    ...(input.oversized ?? []).map((each) => ingest.deadLetterOf(each)),
    ingest.read(input).bytes,
  ].join('');
  expect(seen.split('[Redacted]').length).toBeGreaterThan(bodies.length);
  expect(revealingLines(seen)).toEqual([]);
});

test('adding redact restarts no source', async () => {
  const sources = { in: { type: 'stdin', format: 'logfmt' } };
  const cwd = scratch({ ...SINKS, 'topiclog.yaml': configWith('nowhere', sources) });
  const daemon = await startDaemon({ cwd, input: true });
  daemon.child.stdin?.write('n=1 password=');
  writeFileSync(join(cwd, 'topiclog.yaml'), configWith('top', sources));
  await until(() => daemon.output.stderr.includes('reloaded'));
  daemon.child.stdin?.write(`${SECRET}\nn=2\n`);
  await until(() => linesOf(cwd, 'out.log').length === 2);
  expect(linesOf(cwd, 'out.log')).toEqual(['{"n":1,"password":"[Redacted]"}', '{"n":2}']);
});
