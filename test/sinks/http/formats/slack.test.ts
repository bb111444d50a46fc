import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SlackText } from '../../../../sinks/http/formats/slack-text.js';
import { startCollector } from '../../../support/collector.js';
import { ndjson, ROOT, textOf as readText, runCli, scratch } from '../../../support/index.js';
import { batchOf, contextOf } from '../../batches.js';
import { DELIVERED, kindsOf, openHttpSink, reasonOf } from '../open.js';
import { pipelineTo, range } from './pipeline.js';
import { FRAGMENTS, HOOK_PATH, mentionsIn, startSlack } from './slack-stand-in.js';

const texts = { 500: new SlackText(contextOf(), 500), 4000: new SlackText(contextOf(), 4000) };
const textOf = (record: unknown, maxLength: keyof typeof texts = 4000) =>
  texts[maxLength].of(batchOf([record], { key: 'shop.error.common' }), 0);
const HEAD = '```\n2026-03-05 01:02:03 UTC  ERROR  shop.error.common';
const numbersIn = (messages: string[]) =>
  Array.from(messages.join().matchAll(/\bn=(\d+)/g), ([, n]) => Number(n));

test('an error is a headline, then its fields and its stack as code', async () => {
  const slack = await startSlack();
  const { send } = await openHttpSink({ format: 'slack', url: slack.url });
  const err = '{"message":"card declined","stack":"Error: card declined\\n\\tat <anonymous>"}';
  const record = `{"level":50,"msg":"payment failed","id":12345678901234567890,"err":${err}}`;
  expect(await send([record], { key: 'shop.error.common' })).toEqual(DELIVERED);
  expect(JSON.parse(slack.requests[0].text)).toEqual({
    text: `🔴 *payment failed*\n${HEAD}\nid=12345678901234567890  err.message="card declined"\nerr.stack:\nError: card declined\n    at &lt;anonymous&gt;\n\`\`\``,
    parse: 'none',
    unfurl_links: false,
    unfurl_media: false,
  });
});

test.each([
  [{}, `🔴 *shop.error.common*\n${HEAD}`],
  [{ message: 'no user_id\n  at a.b' }, `🔴 *no user_id*\n${HEAD}\n  at a.b`],
  [{ msg: '*not bold*' }, `🔴 \`*not bold*\`\n${HEAD}`],
  [{ msg: 'run `ls`' }, `🔴 *run 'ls'*\n${HEAD}\nrun \`ls\``],
  [{ msg: '<!channel> & <@U12> @here' }, `🔴 \`&lt;!channel&gt; &amp; &lt;@U12&gt; @\u200bhere\`\n${HEAD}`],
  [
    { msg: '9 errors', count: 9, first: 'a', last: 'b', sample: { level: 50, msg: 'no stock', sku: 7 } },
    `🔴 *9 errors*\n${HEAD}\ncount=9  first=a  last=b\n\nsample: no stock\nsku=7`,
  ],
])('%j is laid out', (record, expected) => {
  expect(textOf(record)).toBe(`${expected}\n\`\`\``);
});

test('a long value is cut between characters, and leaves room for the others', () => {
  const text = textOf({ msg: 'm', blob: '👩‍👩‍👧'.repeat(9000), stack: 'Error\n at here.js', id: 7 });
  expect(text).toMatch(/id=7\nblob:\n(👩‍👩‍👧){400,}…\nstack:\nError\n at here.js\n```$/u);
});

test('no text mentions anyone, leaves its code block, passes the limit or is cut inside an escape', () => {
  const text = fc
    .array(fc.constantFrom(...FRAGMENTS), { maxLength: 250, size: 'max' })
    .map((all) => all.join(''));
  fc.assert(
    fc.property(text, text, text, (msg, name, value) => {
      const sent = textOf({ msg, [`k${name}`]: value, err: { stack: value } }, 500);
      expect(sent.length).toBeLessThanOrEqual(500);
      expect(sent.isWellFormed()).toBe(true);
      expect(sent).not.toMatch(/[<>]|&(?!amp;|lt;|gt;)|\\u[\da-f]{0,3}…/);
      expect(sent).toMatch(/^🔴 (\*[^*`@\n]+\*|`[^`\n]+`)\n```\n((?!``).)*\n```$/su);
      expect(mentionsIn(sent.replace(/&lt;@U(?=\d)/g, ''))).toEqual([]);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('after a failure in the middle of a batch, only the unsent records are owed', async () => {
  const slack = await startSlack((_, index) =>
    index === 1 ? { status: 429, headers: { 'retry-after': '30' } } : undefined,
  );
  const { send } = await openHttpSink({ format: 'slack', url: slack.url });
  const outcome = await send(range(5).map((n) => ({ n, text: 'x'.repeat(1500) })));
  expect(kindsOf(outcome)).toEqual(['delivered', 'delivered', 'retry', 'retry', 'retry']);
  expect(outcome).toMatchObject({ outcomes: [{}, {}, { afterMs: 30_000 }, {}, {}] });
  expect(numbersIn(slack.messages)).toEqual([0, 1]);
});

test('a burst arrives once and in order, in few messages, at the pace that Slack allows', async () => {
  const slack = await startSlack((_, index) =>
    index === 1 ? { status: 500, body: 'rollup_error' } : undefined,
  );
  await pipelineTo(slack.url, { format: 'slack' }).run({
    'in.log': range(70).map((n) => ({ level: 50, msg: 'payment failed', n })),
  });
  expect(numbersIn(slack.messages)).toEqual(range(70));
  expect(slack.messages.length).toBeLessThan(6);
  expect(slack.requests.map(({ status }) => status)).not.toContain(429);
});

test('the example turns 300 errors into an alert and a summary', async () => {
  const slack = await startSlack();
  const error = {
    level: 50,
    time: Date.now(),
    system: 'shop',
    msg: 'payment failed',
    err: { stack: 'E\n at pay' },
  };
  const cwd = scratch({
    'topiclog.yaml': readText(ROOT, 'config/examples/slack.yaml'),
    'in/app.log': ndjson(range(300).map(() => error)),
  });
  await runCli(['run', '--once'], { cwd, env: { SLACK_WEBHOOK_URL: slack.url } });
  const sent = slack.messages.join('\n');
  expect(sent.match(/count=\d+/g)).toEqual(['count=1', 'count=299']);
  expect(sent).toMatch(
    /^🔴 \*.*shop: payment failed\*\n.*\n.*\n.*\n\nsample: payment failed\n.*\nerr.stack:\nE\n at pay/u,
  );
});

test.each([
  [400, 'invalid_payload', 'refused'],
  [400, 'user_not_found', 'retry'],
  [400, 'invalid_token', 'retry'],
  [403, 'action_prohibited', 'retry'],
  [404, 'no_service', 'retry'],
  [410, 'channel_is_archived', 'retry'],
  [200, '{"ok":false,"error":"not_authed"}', 'retry'],
])('%i %s means %s', async (status, body, kind) => {
  const slack = await startSlack(() => ({ status, body }));
  const { send } = await openHttpSink({ format: 'slack', url: slack.url });
  expect(await send()).toMatchObject({ kind, reason: expect.stringContaining(body) });
});

test("Discord's /slack URL gets no more than 2,000 characters", async () => {
  const { origin, requests } = await startCollector();
  const { send } = await openHttpSink({ format: 'slack', url: `${origin}/api/webhooks/1/token/slack` });
  await send([{ msg: 'x'.repeat(9000) }]);
  expect(JSON.parse(requests[0].text).text).toHaveLength(1999);
});

test.each([{ format: 'slack' }, { body: { text: '{msg}' } }])(
  'with %j, no reason shows the path',
  async (options) => {
    const { origin } = await startCollector(({ path }) => ({
      status: 302,
      headers: { location: `https://example.com${path}` },
      body: `Cannot POST ${path} or ${encodeURIComponent(path)}`,
    }));
    const { send } = await openHttpSink({ ...options, url: origin + HOOK_PATH });
    const reason = reasonOf(await send());
    expect(reason).toContain('Cannot POST');
    expect(reason).not.toMatch(/T0AB|B0CD|s3cret/);
  },
);
