// The console's problems, bindings and dead letters, in Chromium.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ADMIN, KEEP, many, SOURCE, shipTo, startAdmin } from '../admin/support.js';
import { freshName, plainClient, useBroker } from '../support/amqp.js';
import { startCollector } from '../support/collector.js';
import { freePort, startDaemon, textOf, until } from '../support/index.js';
import { logIn, openConsole, PHONE } from './browser.js';
import { startOpenSearch } from './opensearch.js';

const PLAIN = ADMIN + SOURCE + KEEP;
const refusing = (url: string) => shipTo(url).replace('min: 20ms', 'reject: [418], min: 20ms');
const save = (cwd: string, text: string) => writeFileSync(join(cwd, 'topiclog.yaml'), text);
const problem = (page: Page, text: string | RegExp) =>
  page.locator('.problems .notice', { hasText: text }).waitFor();
const healthy = (page: Page) => page.getByText('Healthy', { exact: true }).waitFor();
const replayButton = (page: Page) => page.getByRole('button', { name: /^Replay/ });

async function openEditor(page: Page) {
  await page.getByRole('button', { name: 'Edit the bindings of keep' }).click();
  await page.locator('dialog input:focus').waitFor();
  return page.getByRole('dialog');
}

test('discarded records, a source that is down and a failed reload each show with their cause, and go', async () => {
  const source = `  orders: { type: amqp, url: "amqp://127.0.0.1:${await freePort()}", queue: q }\n`;
  const { cwd, url, send } = await startAdmin(ADMIN + SOURCE + source + KEEP);
  const page = await openConsole(url);
  await send({ system: 'mail' });
  save(cwd, PLAIN.replace('bindings', 'bindigns'));
  await problem(page, /Records are discarded.*"mail.info.common"/);
  await problem(page, /Source orders is failing.*ECONNREFUSED/);
  await problem(page, /The reload failed.*did you mean "bindings"/);
  await page.getByText('Needs attention').waitFor();
  save(cwd, PLAIN.replace('core.#', '#'));
  await healthy(page);
  expect(await page.locator('.problems .notice').count()).toBe(0);
});

test('a binding that can never match is refused, in view below 13 others on a phone', async () => {
  const config = PLAIN.replace('["core.#"]', JSON.stringify(many(13, {}).map(({ n }) => `s${n}.#`)));
  const { cwd, url } = await startAdmin(config);
  const page = await openConsole(url, PHONE);
  const editor = await openEditor(page);
  for (const [pattern, cause] of [
    ['pay*', 'has * or # inside a word'],
    ['pay..error', 'has an empty word'],
    ['*.ERROR.*', 'did you mean "*.error.*"?'],
    ['a.#, b.#', 'is one pattern'],
  ]) {
    await editor.getByLabel('New binding').fill(pattern);
    await page.keyboard.press('Enter');
    const { y, height } = await editor.locator('.notice.bad', { hasText: cause }).boundingBox();
    const frame = await editor.boundingBox();
    expect(y + height).toBeLessThan(Math.min(frame.y + frame.height, PHONE.viewport.height));
  }
  expect(textOf(cwd, 'topiclog.yaml')).toBe(config);
});

test('a second click on Remove takes no other binding, and a restored file shows at once', async () => {
  const config = PLAIN.replace('"core.#"', '"a.#", "b.#", "c.#"');
  const { cwd, url } = await startAdmin(config);
  const page = await openConsole(url);
  const editor = await openEditor(page);
  const { x, y } = await editor.getByRole('button', { name: 'Remove a.#' }).boundingBox();
  await page.mouse.click(x + 20, y + 10);
  await editor.getByText('Removed a.# from keep').waitFor();
  await page.mouse.click(x + 20, y + 10);
  await page.locator('.patterns code', { hasText: 'a.#' }).waitFor({ state: 'detached' });
  await page.mouse.click(x + 20, y + 10);
  await editor.getByLabel('New binding').fill('d.#');
  await page.keyboard.press('Enter');
  await editor.getByText('Added d.# to keep').waitFor();
  expect(textOf(cwd, 'topiclog.yaml')).toBe(PLAIN.replace('"core.#"', '"b.#", "c.#", "d.#"'));

  save(cwd, config);
  await editor.getByRole('button', { name: 'Remove a.#' }).waitFor();
  await editor.getByRole('button', { name: 'Removed d.#' }).waitFor();
});

test("a pause shows what the sink's ttl drops, and is still there after a restart", async () => {
  const config = `${PLAIN.replace('listen: 0', `listen: ${await freePort()}`)}    ttl: 50ms\n`;
  const { cwd, daemon, url, send } = await startAdmin(config);
  const page = await openConsole(url);
  await page.getByRole('article', { name: 'keep/file' }).getByRole('button', { name: 'Pause' }).click();
  await problem(page, 'keep/file is paused');
  await send(...many(4, { system: 'core' }));
  await problem(page, /is paused.*4 dropped in all past its ttl/);
  await daemon.stop();
  await startDaemon({ cwd });
  await logIn(page);
  await problem(page, 'keep/file is paused');
});

test('the backlog of a sink that has left the config is given no age', async () => {
  const collector = await startCollector(() => 503);
  const { cwd, url, send } = await startAdmin(PLAIN + shipTo(collector.url));
  await send({ system: 'biz' });
  const page = await openConsole(url);
  const backlog = page.getByRole('region', { name: 'Backlog' });
  await backlog.getByText('the oldest has waited').waitFor();
  save(cwd, PLAIN);
  await problem(page, /ship\/collector has left the config.*owed 1 record/);
  expect(await backlog.textContent()).not.toContain('waited');
});

test('a second Replay, and one after a reload, stays with its sink', async () => {
  const collector = await startCollector(() => 418);
  const other = refusing(collector.url).replace('ship:', 'tail:').replace('biz.#', 'pay.#');
  const { url, send, logIn, snapshot } = await startAdmin(PLAIN + refusing(collector.url) + other);
  await logIn();
  await send({ system: 'biz' }, { system: 'pay' });
  await until(
    async () =>
      (await snapshot()).status.problems.filter(({ kind }) => kind === 'sinkDeadLetters').length === 2,
  );
  const page = await openConsole(`${url}/#dead?q=tail/collector`);
  collector.respond = () => 200;
  await page.getByRole('button', { name: 'Replay 1 record to tail/collector' }).press('Enter');
  await page.getByText('Put 1 record back in line for tail/collector').waitFor();
  await page.keyboard.press('Enter');
  await page.getByText('There are none for tail/collector').waitFor();
  await page.keyboard.press('Enter');
  await page.reload();
  await page.getByRole('button', { name: 'Replay 0 records to tail/collector' }).press('Enter');
  expect((await snapshot()).status.sinks['ship/collector'].dead).toBe(1);
  expect(collector.accepted()).toEqual(['{"system":"pay"}']);
});

test('a replay that is refused again shows the new reason, and one that waits says why', async () => {
  const collector = await startCollector(() => ({ status: 418, body: 'no tea' }));
  const { url, send } = await startAdmin(
    PLAIN + refusing(collector.url).replace('ship:', `${'long'.repeat(9)}:`),
  );
  await send({ system: 'biz' });
  const page = await openConsole(`${url}/#dead`, PHONE);
  await page.getByText('no tea').waitFor();
  const { x, width } = await replayButton(page).boundingBox();
  expect(x + width).toBeLessThan(PHONE.viewport.width);
  collector.respond = () => ({ status: 418, body: 'no milk' });
  await replayButton(page).click();
  await page.getByText('no milk').waitFor();
  await page.getByText('it has refused 1 since').waitFor();

  collector.respond = () => 503;
  await replayButton(page).click();
  await page.getByText(/is still owed 1 record.*failing.*503/).waitFor();
  expect(await page.getByText('There are none').count()).toBe(0);
  collector.respond = () => 200;
  await page.getByText('There are none').waitFor();
});

test('OpenSearch: a record that does not fit the mapping is shown, and stored once the index is made anew', async () => {
  const server = await startOpenSearch();
  onTestFinished(server.stop);
  const mapped = (type: string) => server.call('PUT', '/logs', { mappings: { properties: { n: { type } } } });
  await mapped('long');
  const { url, send } = await startAdmin(PLAIN + shipTo(server.url, ', format: elasticsearch, index: logs'));
  await send({ system: 'biz', n: 1 }, { system: 'biz', n: 'many' }, { system: 'biz', n: 3 });
  const page = await openConsole(url);
  await page.getByRole('link', { name: '1 dead' }).click();
  await page.getByText(/failed to parse field \[n\] of type \[long\]/).waitFor();

  await server.call('DELETE', '/logs');
  await mapped('keyword');
  await server.call('PUT', '/logs/_block/write');
  await replayButton(page).click();
  await page.getByText(/is still owed 1 record.*failing.*block/).waitFor();
  await server.call('PUT', '/logs/_settings', { 'index.blocks.write': false });
  await page.getByText('There are none').waitFor();
  await healthy(page);
  await server.call('POST', '/logs/_refresh');
  const { hits } = JSON.parse(await server.call('GET', '/logs/_search')).hits;
  expect(hits).toMatchObject([{ _source: { n: 'many' } }]);
});

describe('RabbitMQ', () => {
  const broker = useBroker(async () => ({ settings: { max_message_size: 10_000 } }));

  test('a record over max_message_size is refused again, and delivered once a step has shortened it', async () => {
    const name = freshName();
    const client = await plainClient(broker.url);
    await client.bind(name, name, '#');
    const config = `${PLAIN}  ship:
    bindings: ["biz.#"]
    sinks: { broker: { type: amqp, url: "${broker.url}", exchange: ${name}, retry: { min: 20ms, max: 50ms } } }
`;
    const { cwd, daemon, url, send } = await startAdmin(config);
    await send({ system: 'biz', dump: 'x'.repeat(20_000) });
    const page = await openConsole(`${url}/#dead`);
    await page.locator('.reason', { hasText: "over the broker's max_message_size" }).waitFor();
    await replayButton(page).click();
    await page.getByText('it has refused 1 since').waitFor();

    save(cwd, `${config}    steps: [{ remove: [dump] }]\n`);
    await until(() => daemon.output.stderr.includes('reloaded'));
    await replayButton(page).click();
    await page.getByText('There are none').waitFor();
    expect((await client.takeAll(name)).map(({ content }) => String(content))).toEqual(['{"system":"biz"}']);
  });

  test('a source is a problem while its broker is down, and no longer', async () => {
    const source = `  orders: { type: amqp, url: "${broker.url}", queue: ${freshName()} }\n`;
    const page = await openConsole((await startAdmin(ADMIN + SOURCE + source + KEEP)).url);
    await healthy(page);
    await broker.halt('SIGTERM');
    await problem(page, 'Source orders is failing');
    await broker.resume();
    await until(() => healthy(page), 90_000);
  });
});
