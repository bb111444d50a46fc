// The search view in a browser.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import {
  ADMIN,
  ask,
  many,
  retaining,
  SOURCE,
  STALLING,
  stalledIn,
  startAdmin,
  urlIn,
} from '../admin/support.js';
import { runCli, until } from '../support/index.js';
import { expectInView, openConsole, PHONE } from './browser.js';

const START = Date.parse('2026-03-01T10:00Z');
const RETAINING = ADMIN + SOURCE + retaining();

/** One a minute for two hours, with an error in every ten. */
const TWO_HOURS = Array.from({ length: 120 }, (_, n) => ({
  time: START + n * 60_000,
  system: n % 2 ? 'core' : 'biz',
  level: n % 10 === 9 ? 50 : 30,
  msg: n % 10 === 9 ? 'Timeout' : 'served',
  n,
}));

const downFrom = (first: number, length: number, step = 1) =>
  Array.from({ length }, (_, index) => first - index * step);

/** Waits for a search that has ended with this total, and these records' `n` in the list. */
const expectFound = (page: Page, total: number, listed: number[]) =>
  until(async () => {
    expect(await page.locator('h2[aria-busy=false]').allTextContents()).toEqual([
      `${total} record${total === 1 ? '' : 's'}`,
    ]);
    const rows = await page.locator('.record .rest').allTextContents();
    expect(rows.map((text) => Number(/\bn=(\d+)/.exec(text)?.[1]))).toEqual(listed);
  });

async function submit(page: Page, text: string) {
  await page.getByLabel('Query', { exact: true }).fill(text);
  await page.keyboard.press('Enter');
}

test('a query narrows the list, pages go on, and the address holds it all', async () => {
  const { cwd, url, send } = await startAdmin(RETAINING);
  await send(...TWO_HOURS);
  const page = await openConsole(`${url}/#search`);
  await expectFound(page, 120, downFrom(119, 100));
  expect(await page.locator('figcaption').textContent()).toMatch(/error 12\s+info 108/);
  await page.getByRole('button', { name: '20 older' }).click();
  await expectFound(page, 120, downFrom(19, 20));

  await submit(page, 'core.#');
  await expectFound(page, 60, downFrom(119, 60, 2));
  await submit(page, 'core.# timeout');
  await expectFound(page, 12, downFrom(119, 12, 10));
  await submit(page, 'core.# n>=20 timeout n<50');
  await page.reload();
  await expectFound(page, 3, [49, 39, 29]);
  const command = await page.locator('.command').textContent();
  expect(command).toBe(
    "topiclog search 'core.#' --where 'n>=20' --where 'n<50' --grep timeout --ignore-case",
  );
  const { stdout } = await runCli([...String(command).replaceAll("'", '').split(' ').slice(1), '--json'], {
    cwd,
  });
  expect(stdout.match(/(?<="n":)\d+/g)).toEqual(['29', '39', '49']);

  await submit(page, 'n=>3');
  await expectInView(page.getByText(/n=>3.*expected a field/));
  expect(await page.locator('.record').count()).toBe(0);
  await page.goBack();
  await expectFound(page, 3, [49, 39, 29]);
  expect(await page.getByLabel('Query').inputValue()).toBe('core.# n>=20 timeout n<50');
});

test("the range follows a drag, the keys, exact times in the browser's zone and presets", async () => {
  const { url, send } = await startAdmin(RETAINING);
  await send(...TWO_HOURS);
  const page = await openConsole(`${url}/#search`, { timezoneId: 'Asia/Kolkata' });
  await expectFound(page, 120, downFrom(119, 100));
  const bars = page.locator('.bars > div');
  await bars.nth(29).hover();
  await page.mouse.down();
  await bars.nth(10).hover();
  await page.mouse.up();
  await expectFound(page, 20, downFrom(29, 20));
  expect(await page.getByLabel('From').inputValue()).toBe('2026-03-01T15:40');
  await page.getByLabel('Until').fill('2026-03-01T15:45');
  await page.getByRole('button', { name: 'Search' }).click();
  await expectFound(page, 5, downFrom(14, 5));
  await page.goBack();
  await page.goBack();
  await expectFound(page, 120, downFrom(119, 100));

  for (const key of ['Home', 'ArrowRight', 'Shift+ArrowRight', 'Shift+ArrowRight', 'Enter'])
    await page.getByRole('slider').press(key);
  await expectFound(page, 3, [3, 2, 1]);
  await send({ n: 500 });
  await page.getByRole('combobox', { name: 'Time' }).selectOption('Last 7 days');
  await expectFound(page, 1, [500]);
  await page.goto(`${url}/#search?since=2020-01-01T00:00Z`);
  await page.getByText(/goes back to 1 Mar( 2026)?, 15:30:00/).waitFor();
  await send({ n: 600, time: Date.parse('2019-06-01T00:00Z') });
  await page.goto(`${url}/#search?q=n:600`);
  await expectFound(page, 1, [600]);
  expect(await page.locator('.record time').textContent()).toBe('1 Jun 2019, 05:30:00');
});

test('a click on a value filters by it or excludes it, and HTML stays text', async () => {
  const { url, daemon } = await startAdmin(RETAINING);
  const said = '<img src=x> said "no", a=1';
  const lines = [
    `{"n":0,"id":9007199254740992,"req":{"note":${JSON.stringify(said)},"ms":1.50}}`,
    '{"n":1,"id":9007199254740993,"req":{"note":"other","ms":1.5}}',
    `{"n":2,"id":9007199254740993,"req":{"note":${JSON.stringify(said)},"ms":7}}`,
  ];
  await ask(`${urlIn(daemon.output.stderr, 'source web')}/logs`, { method: 'POST' }, lines.join('\n'));
  const page = await openConsole(`${url}/#search`);
  await expectFound(page, 3, [2, 1, 0]);
  await page.locator('.record summary').first().click();
  await page.getByRole('link', { name: '<img' }).click();
  await expectFound(page, 2, [2, 0]);
  expect(await page.locator('main img').count()).toBe(0);
  await page.getByRole('link', { name: '9007199254740993' }).click();
  await expectFound(page, 1, [2]);
  await page.goBack();
  await expectFound(page, 2, [2, 0]);
  await page.getByRole('link', { name: 'Exclude this req.ms' }).locator('i').click();
  await expectFound(page, 1, [0]);
});

test('a search shows its first matches, and stops with its button, a new search, leaving the view and closing the page', async () => {
  const { cwd, url, send } = await startAdmin(STALLING.config, STALLING.files);
  await send({ system: 'core', stall: true });
  // More than a search takes at once, so some are found before it comes to the first.
  await send(...many(5000, { system: 'core' }));
  const page = await openConsole(`${url}/#search`);
  const endings = [
    () => page.getByRole('button', { name: 'Cancel' }).click(),
    () => submit(page, 'biz.#'),
    () => page.getByRole('link', { name: 'Overview' }).click(),
    () => page.close(),
  ];
  for (const [index, end] of endings.entries()) {
    if (index > 0) await page.goto(`${url}/#search?since=${index}h`);
    await until(() => stalledIn(cwd).length === 1);
    await page.getByRole('progressbar').waitFor();
    await page.getByText('records so far').waitFor();
    await end();
    await until(() => stalledIn(cwd).length === 0);
    if (index > 0) continue;
    await page.getByText('cancelled').waitFor();
    expect(await page.locator('.record').count()).toBe(100);
  }
});

test('with nothing retained it says how to start, which works; and it fits a phone', async () => {
  const queue = 'queues:\n  out: { bindings: ["#"], sinks: { file: { type: disk, path: out.log } } }\n';
  const { cwd, url, send } = await startAdmin(ADMIN + SOURCE + queue);
  const page = await openConsole(`${url}/#search`, PHONE);
  writeFileSync(
    join(cwd, 'topiclog.yaml'),
    ADMIN + SOURCE + (await page.locator('.setup pre').textContent()),
  );
  await page.getByText('No retained record matches').waitFor();
  await send({ n: 1, msg: 'long '.repeat(100) });
  await page.getByRole('combobox', { name: 'Time' }).selectOption('Last 24 hours');
  await expectFound(page, 1, [1]);
  await page.locator('.record summary').tap();
  await page.locator('.value').first().waitFor();
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(PHONE.viewport.width);
  await page.getByRole('link', { name: 'Overview' }).tap();
  await page
    .getByRole('article', { name: 'Retained by recent' })
    .getByText(/^1 kept/)
    .waitFor();
  await until(async () => {
    await send({ n: 2 });
    return (await page.locator('.queues .flowing').count()) === 2;
  });
});
