import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ADMIN, KEEP, many, SOURCE, shipTo, startAdmin } from '../admin/support.js';
import { startCollector, startServer } from '../support/collector.js';
import { linesOf, textOf, until } from '../support/index.js';
import { expectInView, openConsole, PHONE } from './browser.js';

const HTML = '<img src=x onerror="document.title=1"><script>document.title=2</script>';

test('a session survives a reload, ends at logout, and a wrong password opens none', async () => {
  const page = await openConsole((await startAdmin()).url);
  await page.reload();
  await page.getByRole('button', { name: 'Log out' }).click();
  await page.getByLabel('Password').fill('wrong');
  await page.keyboard.press('Enter');
  await page.getByText('the password is wrong').waitFor();
  expect(await page.getByRole('navigation').count()).toBe(0);
});

test('rates move, a sink pauses and resumes, and a stopped daemon is noticed', async () => {
  const { cwd, daemon, url, send } = await startAdmin();
  const page = await openConsole(url);
  const sink = page.getByRole('article', { name: 'keep/file' });
  await sink.getByText('0/s', { exact: true }).waitFor();
  await send(...many(900, { system: 'core' }));
  await sink.getByText(/^[1-9].*\/s$/).waitFor();
  await page.getByRole('region', { name: 'Busiest keys' }).getByText('core.info.common').waitFor();

  await sink.getByRole('button', { name: 'Pause' }).press('Enter');
  await page.getByText('keep/file is paused').waitFor();
  await send(...many(5, { system: 'core' }));
  await sink.getByText('5 waiting').waitFor();
  await page.keyboard.press('Enter');
  await until(() => linesOf(cwd, 'keep.log').length === 905);
  await daemon.stop();
  await page.getByText('Disconnected').waitFor();
});

test('the tail shows HTML as text and large integers whole, also through a proxy under a path', async () => {
  const { url, send } = await startAdmin();
  const proxy = await startServer((incoming, outgoing) => {
    const { method, headers } = incoming;
    const forwarded = request(url + incoming.url?.replace('/logs', ''), {
      method,
      headers: { ...headers, host: new URL(url).host },
    });
    forwarded.on('response', (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers)),
    );
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  const page = await openConsole(`${proxy}/logs/`);
  await page.goto(`${proxy}/logs/#tail?q=*.error.*`);
  await page.getByText('following').waitFor();
  await send({ level: 30, msg: 'not asked for' }, { level: 50, system: '<b>', msg: HTML, id: 1e20 });
  await page.getByText(HTML).click();
  expect(await page.locator('pre').textContent()).toContain('"id": 100000000000000000000\n');
  expect(await page.locator('.record').count()).toBe(1);
  expect(await page.locator('.records :is(img, script, b)').count()).toBe(0);
  expect(await page.title()).toMatch(/^Live tail/);
});

test('a dead letter shows its reason, and is replayed', async () => {
  const collector = await startCollector(() => ({ status: 418, body: HTML }));
  const ship = shipTo(collector.url).replace('min: 20ms', 'reject: [418], min: 20ms');
  const { url, send } = await startAdmin(ADMIN + SOURCE + KEEP + ship);
  await send({ system: 'biz', msg: 'refused' });
  const page = await openConsole(url);
  await page.getByRole('link', { name: '1 dead' }).click();
  await page.getByText(HTML).waitFor();
  collector.respond = () => 200;
  await page.getByRole('button', { name: 'Replay 1 record' }).click();
  await page.getByText('There are none').waitFor();
  await until(() => expect(collector.accepted()).toEqual(['{"system":"biz","msg":"refused"}']));
});

test('the chosen sink stays through a replay, a reload and Back, and keeps its message and the focus', async () => {
  const collector = await startCollector(() => 418);
  const ship = shipTo(collector.url).replace('min: 20ms', 'reject: [418], min: 20ms');
  const { url, send } = await startAdmin(ADMIN + SOURCE + KEEP + ship + ship.replace('ship:', 'other:'));
  await send({ system: 'biz', msg: 'refused' });
  const page = await openConsole(`${url}/#dead`);
  const chosen = page.getByLabel('Refused by');
  await until(async () => (await page.getByRole('option').count()) === 2);
  await chosen.selectOption('ship/collector');
  await chosen.selectOption('other/collector');
  await page.reload();
  expect(await chosen.inputValue()).toBe('other/collector');

  collector.respond = () => 200;
  await page.getByRole('button', { name: 'Replay 1 record' }).press('Enter');
  await page.getByText('There are none for other/collector').waitFor();
  expect(await page.locator(':focus').textContent()).toMatch(/^Replay/);
  await page.keyboard.press('Enter');
  await page.getByText('Put 1 record back in line for other/collector').waitFor();

  await page.goBack();
  await page.getByRole('button', { name: 'Replay 1 record' }).waitFor();
  expect(await chosen.inputValue()).toBe('ship/collector');
  expect(await page.getByText('back in line').count()).toBe(0);
  await until(() => expect(collector.accepted()).toHaveLength(1));
});

test('an unrouted key is explained, bound by keyboard, and then delivered', async () => {
  const { cwd, url, send } = await startAdmin();
  const written = textOf(cwd, 'topiclog.yaml');
  await send({ system: 'mail', msg: 'before' });
  const page = await openConsole(url);
  await page.getByRole('region', { name: 'Unrouted keys' }).getByRole('link').click();
  await page.getByText('No queue takes it').waitFor();
  await page.goBack();

  await page.getByRole('button', { name: 'Edit the bindings of keep' }).press('Enter');
  await page.locator('dialog input:focus').waitFor();
  await page.keyboard.type('mail.#\n');
  await page.getByText('Added mail.#').waitFor();
  expect(textOf(cwd, 'topiclog.yaml')).toBe(written.replace('"core.#"', '"core.#", "mail.#"'));
  await send({ system: 'mail', msg: 'after' });
  await until(() => expect(linesOf(cwd, 'keep.log')).toEqual(['{"system":"mail","msg":"after"}']));

  await page.getByRole('button', { name: 'Remove mail.#' }).press('Enter');
  await page.getByText('Removed mail.#').waitFor();
  expect(textOf(cwd, 'topiclog.yaml')).toBe(written);
  await page.keyboard.press('Escape');
  await page.locator('button:focus', { hasText: 'Edit' }).waitFor();
});

test("the tester reads input as a source does: by a file's name, and each element of an HTTP array", async () => {
  const files = '  files: { type: file, paths: "logs/*.log", defaults: { system: "{fileStem}" } }\n';
  const { url } = await startAdmin(ADMIN + SOURCE + files + KEEP);
  const page = await openConsole(url);
  const keys = () => page.locator('.routed code').allTextContents();
  await page.getByRole('link', { name: /tester/i }).click();
  await page.getByLabel('As read by').selectOption('files');
  await page.getByLabel('A key, a JSON record').fill('ERROR:root:boom');
  await page.getByText("depends on the file's name").waitFor();
  await page.getByLabel('From the file').fill('logs/core.log');
  await page.getByText('to keep/file').waitFor();
  expect(await keys()).toEqual(['core.error.common']);

  await page.getByLabel('As read by').selectOption('web');
  await page.getByLabel('A key, a JSON record').fill('[{"system":"core"},\n {"level":40}]');
  await until(async () => expect(await keys()).toEqual(['core.info.common', 'app.warn.common']));
  expect(await page.getByText('No queue takes it').count()).toBe(1);
});

test('the tester shows the record after each step, as text', async () => {
  const steps = 'steps: [{ rename: { a: b } }, { drop: { b: 0 } }]\n';
  const { url } = await startAdmin(ADMIN + SOURCE + steps + KEEP);
  const page = await openConsole(url);
  const shown = () => page.locator('.steps dd').allTextContents();
  await page.getByRole('link', { name: /tester/i }).click();
  await page.getByLabel('A key, a JSON record').fill('{"a":"<b>x</b>"}');
  await until(async () =>
    expect(await shown()).toEqual([
      '{"a":"<b>x</b>"}',
      '{"b":"<b>x</b>"}',
      'skipped: its condition is not met',
    ]),
  );
  await page.getByLabel('A key, a JSON record').fill('{"a":0}');
  await until(async () => expect(await shown()).toEqual(['{"a":0}', '{"b":0}', 'dropped']));
  expect(await page.locator('.routed').count()).toBe(0);
});

test('of 200 queues on a phone, the failing one is shown, any is found, and nothing sticks out', async () => {
  const collector = await startCollector(() => ({ status: 503, body: 'x'.repeat(300) }));
  const queues = Array.from(
    { length: 198 },
    (_, n) =>
      `  ${'long'.repeat(12)}-${n}: { bindings: [s${n}], sinks: { file: { type: disk, path: ${n}.log } } }\n`,
  );
  const { url, send } = await startAdmin(ADMIN + SOURCE + KEEP + queues.join('') + shipTo(collector.url));
  await send({ system: 'biz', type: 'y'.repeat(200) });
  const page = await openConsole(url, { viewport: { width: 360, height: 740 }, colorScheme: 'dark' });
  await page.getByRole('article', { name: 'ship/collector' }).getByText('failing').waitFor();
  expect(await page.getByRole('article').count()).toBe(8);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
  await page.getByRole('button', { name: 'Show all 200 queues' }).click();
  await until(async () => (await page.getByRole('article').count()) === 200);
  await page.getByRole('searchbox').fill('s150');
  await until(async () => (await page.getByRole('article').count()) === 1);
});

test('the tester keeps a key in its address and a record out of it, through a reload and Back', async () => {
  const { url } = await startAdmin();
  const page = await openConsole(`${url}/#route`);
  const [field, source] = [page.getByLabel('A key, a JSON record'), page.getByLabel('As read by')];
  const expectKey = (key: string) => page.locator('.routed').getByText(key).waitFor();
  await field.fill('core.warn.x');
  await page.reload();
  await expectKey('core.warn.x');
  expect(page.url()).toBe(`${url}/#route?q=core.warn.x`);

  const record = '{"level":50,"card":4242}';
  await field.fill(record);
  await source.selectOption('web');
  await page.reload();
  await expectKey('app.error.common');
  expect(page.url()).toBe(`${url}/#route?source=web`);

  await page.goto(`${url}/#route?q=my+app.info.x`);
  await expectKey('my app.info.x');
  await page.goBack();
  await expectKey('app.error.common');
  expect([await field.inputValue(), await source.inputValue()]).toEqual([record, 'web']);
});

test('the tester lists the queues that do not match, and answers again after a reload of the config', async () => {
  const { cwd, url } = await startAdmin();
  const page = await openConsole(`${url}/#route?q=mail.info.x`);
  await page.getByText('No queue takes it').waitFor();
  expect(await page.locator('.verdicts li').allTextContents()).toEqual(['no matchkeepcore.#']);
  writeFileSync(join(cwd, 'topiclog.yaml'), ADMIN + SOURCE + KEEP.replace('core.#', 'mail.#'));
  await page.getByText('to keep/file').waitFor();
  expect(await page.getByText('no match').count()).toBe(0);
});

test('a list of dead letters that fails to load is asked for again', async () => {
  const collector = await startCollector(() => 418);
  const ship = shipTo(collector.url).replace('min: 20ms', 'reject: [418], min: 20ms');
  const { url, send } = await startAdmin(ADMIN + SOURCE + KEEP + ship);
  await send({ system: 'biz', msg: 'the letter' });
  const page = await openConsole(url);
  await page.route('**/api/deadLetters', (route) => route.abort());
  await page.getByRole('link', { name: '1 dead' }).click();
  await page.getByText('does not answer').waitFor();
  await page.unrouteAll();
  await page.getByText('the letter').waitFor();
  expect(await page.getByText('does not answer').count()).toBe(0);
});

const diskQueue = (name: string, bindings = 'a.#') =>
  `  ${name}: { bindings: [${bindings}], sinks: { file: { type: disk, path: ${name}.log } } }\n`;

test('a search among 50 queues puts the exact match first, and is kept in the address', async () => {
  const others = Array.from({ length: 48 }, (_, n) => diskQueue(`payments-${n}`));
  const { url } = await startAdmin(ADMIN + SOURCE + KEEP + others.join('') + diskQueue('payments'));
  const page = await openConsole(url);
  await page.getByRole('searchbox').fill('Payments');
  await page.getByRole('button', { name: 'Edit the bindings of payments', exact: true }).click();
  await page.reload();
  await page.getByRole('dialog', { name: 'Bindings of payments' }).waitFor();
  await page.goBack();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  expect(await page.getByRole('searchbox').inputValue()).toBe('Payments');
  expect(await page.getByRole('article').first().getAttribute('aria-label')).toBe('payments/file');
});

test('a card stays under the pointer while the banner above it comes and goes', async () => {
  const { url } = await startAdmin(ADMIN + SOURCE + KEEP + diskQueue('other'));
  const page = await openConsole(url, { viewport: { width: 1280, height: 1000 } });
  const card = page.getByRole('article', { name: 'other/file' });
  const banner = page.getByText('other/file is paused');
  async function toggle(state: 'visible' | 'detached') {
    const before = await card.boundingBox();
    await card.getByRole('button').click();
    await banner.waitFor({ state });
    expect(Math.abs(Number((await card.boundingBox())?.y) - Number(before?.y))).toBeLessThan(2);
  }
  await toggle('visible');
  await page.reload();
  await page.evaluate('scrollTo(0, 0)');
  await toggle('detached');
});

test("at 320 px names keep their line, and the editor's refusal is in view below 13 bindings", async () => {
  const bindings = Array.from({ length: 13 }, (_, n) => `s${n}.#`).join(', ');
  const queue = diskQueue('payments-archive', bindings).replace('file:', 'opensearch-eu-west:');
  const { url } = await startAdmin(ADMIN + SOURCE + KEEP + queue);
  const page = await openConsole(url, PHONE);
  for (const name of ['payments-archive', 'opensearch-eu-west'])
    expect((await page.getByRole('heading', { name }).boundingBox())?.height).toBeLessThan(30);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(320);

  await page.getByRole('button', { name: 'Edit the bindings of payments-archive' }).click();
  await page.getByLabel('New binding').fill('x'.repeat(300));
  await page.keyboard.press('Enter');
  await expectInView(page.getByText('at most 255 bytes'));
});

test('at 320 px the header is whole, and a link to an unknown sink says so', async () => {
  const { url, send } = await startAdmin();
  await send({ system: 'unbound' });
  const page = await openConsole(`${url}/#dead?q=${'x'.repeat(200)}`, PHONE);
  await page.getByText('There is no sink or source xxx').waitFor();
  await page.getByText('Needs attention').waitFor();
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(320);
  for (const part of await page.locator('.top :is(a, button)').all()) await expectInView(part);
  expect((await page.getByRole('button', { name: 'Log out' }).boundingBox())?.height).toBeLessThan(36);
});

test("a logout in one tab clears another, with that tab's pasted record", async () => {
  const { url } = await startAdmin();
  const page = await openConsole(url);
  const [other] = await Promise.all([page.waitForEvent('popup'), page.evaluate('void open("#route")')]);
  await other.locator('textarea').fill('{"card":"4111"}');
  const stored = () => other.evaluate('JSON.stringify(sessionStorage)');
  expect(await stored()).toContain('4111');
  await page.getByRole('button', { name: 'Log out' }).click();
  await other.getByLabel('Password').waitFor();
  expect(await stored()).not.toContain('4111');
});
