import { hostname } from 'node:os';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseConfig } from '../../../../src/config/load.js';
import { startCollector } from '../../../support/collector.js';
import { recordingReporter, runCli, scratch } from '../../../support/index.js';
import { openHttpSink, reasonOf } from '../open.js';
import { pipelineTo, range } from './pipeline.js';
import { FRAGMENTS, mentionsIn } from './slack-stand-in.js';

/** Gives a function from a record to the body that is sent for it. */
async function webhook(body: unknown, options: object = {}) {
  const { url, requests } = await startCollector();
  const { send } = await openHttpSink({ url, body, ...options });
  return async (record: unknown) => {
    expect(await send([record])).toEqual({ kind: 'delivered' });
    return requests.pop()?.text ?? '';
  };
}

const configWith = (options: string, url = 'http://127.0.0.1:9') =>
  `queues:\n  q:\n    bindings: ["#"]\n    sinks:\n      hook:\n        type: http\n        url: ${url}\n${options.replace(/^/gm, '        ')}\n`;

test.each([
  ['{system}/{level}/{.level} {date} {hostname}', `"shop/warn/40 2026-03-05 ${hostname()}"`],
  ['{id}', '12345678901234567890'],
  ['#{id}', '"#12345678901234567890"'],
  ['{err}', '{"message":"a {id}","n":1.50}'],
  ['is {err}', '"is {\\"message\\":\\"a {id}\\",\\"n\\":1.50}"'],
  ['{err.message}', '"a {id}"'],
  ['{gone}', 'null'],
  ['[{gone}]', '"[]"'],
  ['{{}id} {"a":1}', '"{id} {\\"a\\":1}"'],
  ['{.}', '{"level":40,"id":12345678901234567890,"err":{"message":"a {id}","n":1.50}}'],
])('%s gives %s', async (template, expected) => {
  const sent = await webhook([template]);
  const record = '{"level":40,"id":12345678901234567890,"err":{"message":"a {id}","n":1.50}}';
  expect(await sent(record)).toBe(`[${expected}]`);
});

test("{msg} is the message under any logger's name for it", async () => {
  const sent = await webhook(['{msg}', '{.msg}']);
  expect(await sent({ message: 'down' })).toBe('["down",null]');
});

test('a missing field is reported once', async () => {
  const { url } = await startCollector();
  const { report, messages } = recordingReporter();
  const { send } = await openHttpSink({ url, body: { text: '{mgs}' } }, { report });
  await send();
  await send();
  expect(messages).toEqual([expect.stringContaining('{mgs}')]);
});

test('ordinary text and the mentions of the template are unchanged', async () => {
  const sent = await webhook({ text: '<!here> @ann <@U1>{msg} <https://example.com/{id}|open>' });
  const msg = 'ann@example.com ops@allianz.de a < b && c > d <div> <!DOCTYPE html> 5 @ 10 "q" \\ \n é';
  expect(JSON.parse(await sent({ msg, id: 7 }))).toEqual({
    text: `<!here> @ann <@U1>${msg} <https://example.com/7|open>`,
  });
});

test.each([
  '@everyone',
  'x@here',
  '@channel',
  '@ann',
  '&#64;all',
  '<!channel>',
  '<!subteam^S1>',
  '<@123>',
  '<@&123>',
  '<#C1>',
  '<users/all>',
  '<at>Ann</at>',
  'tg://user?id=1',
  '<ms-word:x|a>',
  '<!date^1^a^https://example.com|a>',
])('%s is broken wherever two values divide it, unless mentions are allowed', async (mention) => {
  const [sent, allowed] = [await webhook(['{a}{b}']), await webhook(['{a}{b}'], { allowMentions: true })];
  for (const at of range(mention.length))
    expect(await sent({ a: mention.slice(0, at), b: mention.slice(at) })).toContain('\u200b');
  expect(await allowed({ a: mention })).toBe(`["${mention}"]`);
});

test('no text adds a field or mentions anyone, and all of it arrives', async () => {
  const sent = await webhook({ joined: '{a}{b}', finished: '@{a} <{b}>', whole: '{inner}' });
  const text = fc.array(fc.constantFrom(...FRAGMENTS), { maxLength: 8 }).map((all) => all.join(''));
  await fc.assert(
    fc.asyncProperty(text, text, async (a, b) => {
      const json = await sent({ a, b, inner: [a] });
      const { joined, finished, whole } = JSON.parse(json);
      expect([joined, finished, whole[0]].flatMap(mentionsIn)).toEqual([]);
      expect(JSON.parse(json.replaceAll('\u200b', ''))).toEqual({
        joined: (a + b).toWellFormed(),
        finished: `@${a} <${b}>`.toWellFormed(),
        whole: [a.toWellFormed()],
      });
    }),
    { seed: 1, numRuns: 400 },
  );
});

test('maxLength cuts a string, and without it a huge value is a dead letter', async () => {
  const record = { msg: '😀'.repeat(1_100_000) };
  expect(await (await webhook(['a {msg}'], { maxLength: 8 }))(record)).toBe('["a 😀😀…"]');
  const { send } = await openHttpSink({ url: (await startCollector()).url, body: ['{msg}'] });
  expect(await send([record])).toEqual({
    kind: 'rejected',
    reason: expect.stringContaining('{msg} is over 4'),
  });
});

test('a key in the body is hidden when the answer repeats it', async () => {
  const { url } = await startCollector(({ text }) => ({ status: 400, body: text }));
  const { send } = await openHttpSink({ url, body: { routing_key: 'R0123456789abcdef0123' } });
  expect(reasonOf(await send())).toContain('{"routing_key":"***"}');
});

test('each record is one request, whatever the number of values, and a refused one is a dead letter', async () => {
  const hook = await startCollector(({ text }) => (text === '{"n":7}' ? 400 : 204));
  const pipeline = pipelineTo(hook.url, { body: { n: '{n}' }, maxValues: 5 });
  await pipeline.run({ 'in.log': range(40).map((n) => ({ n })) });
  expect(hook.accepted()).toEqual(range(40).flatMap((n) => (n === 7 ? [] : `{"n":${n}}`)));
  expect(await pipeline.dead()).toEqual([7]);
});

test("YAML's scalars keep their meaning and their digits", async () => {
  const { url, requests } = await startCollector();
  const body = `body:\n  text: {msg}\n  rest: [-12345678901234567890, 1.10, 007, 0xff, True, { a: null }, {}, "\${WHO}"]`;
  const cwd = scratch({ 'topiclog.yaml': configWith(body, url), 'in.log': '{"msg":"hi"}\n' });
  await runCli(['run', '--once', 'in.log'], { cwd, env: { WHO: 'a "b"' } });
  expect(requests).toMatchObject([
    {
      headers: { 'content-type': 'application/json' },
      text: '{"text":"hi","rest":[-12345678901234567890,1.10,"007",255,true,{"a":null},{},"a \\"b\\""]}',
    },
  ]);
});

test.each([
  ['body:\n  text: {err.message}', /:9:11: .*body.text: YAML reads these braces as a mapping/],
  ['body:\n  text: { msg }', /in quotes/],
  ['body:\n  text: "{{ msg }}"', /single braces/],
  ['body:\n  channel: #ops', /body.channel: has no value/],
  ['body: { "{msg}": 1 }', /a name takes no placeholders/],
  [`body: { text: "\${msg}" }`, /the variable msg is not set/],
  [`body: '{"text":"{msg}"}'`, /expected a mapping .* or a list, not text/],
  ['body: { n: .inf }', /no such number/],
  ['format: slack\nbody: { a: 1 }', /remove "format" or "body"/],
  ['body: { a: 1 }\nbatch: { records: 5 }', /one record/],
  ['format: slack\nconcurrency: 2', /one message a second/],
  ['format: slack\nmaxLength: 20', /at least 500/],
  ['format: slack\nallowMentions: true', /only for a sink with "body"/],
])('%j is refused', (options, message) => {
  expect(() => parseConfig(configWith(options), 'topiclog.yaml')).toThrow(message);
});
