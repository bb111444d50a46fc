// The live tail in a browser: each match is shown or counted.
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { ADMIN, KEEP, many, startAdmin } from '../admin/support.js';
import { runCli, until } from '../support/index.js';
import { openConsole } from './browser.js';

async function openTail(url: string) {
  const page = await openConsole(`${url}/#tail`);
  await page.getByText('following').waitFor();
  return page;
}

/** From the top: a record's `n`, or the text of a mark. */
const rowsOf = async (page: Page) =>
  (await page.locator('.records > *').allTextContents()).map((text) => {
    const [, n] = /\bn=(\d+)/.exec(text) ?? [];
    return n ? Number(n) : text;
  });

const downFrom = (first: number, length: number) => Array.from({ length }, (_, index) => first - index);

test('of a burst the latest 300 are shown and the rest counted, and a pause loses none', async () => {
  const { url, send } = await startAdmin();
  const page = await openTail(url);
  const records = many(5005, { system: 'core' });
  await send(...records.slice(0, 5000));
  const burst = [...downFrom(4999, 300), 'Not shown: 4,700 earlier records'];
  await until(async () => expect(await rowsOf(page)).toEqual(burst));

  await page.getByRole('button', { name: 'Pause' }).click();
  await send(...records.slice(5000));
  await page.getByText('paused, 5 new').waitFor();
  expect(await rowsOf(page)).toEqual(burst);
  await page.getByRole('button', { name: 'Resume' }).click();
  await until(async () =>
    expect(await rowsOf(page)).toEqual([...downFrom(5004, 300), 'Not shown: 4,705 earlier records']),
  );
});

test('long records that come too fast leave a mark at the gap, with its size', async () => {
  const { url, send } = await startAdmin();
  const page = await openTail(url);
  const [first, ...long] = many(41, { system: 'core' });
  await send(first);
  await page.locator('.record').waitFor();
  await send(...long.map((record) => ({ ...record, padding: 'x'.repeat(100_000) })));
  await until(async () => (await rowsOf(page))[0] === 40);
  const rows = await rowsOf(page);
  expect(rows.length).toBeLessThan(41);
  let next = 40;
  for (const row of rows) {
    if (typeof row === 'number') expect(row).toBe(next--);
    else next -= Number(/^Skipped (\d+) record/.exec(row)?.[1]);
  }
  expect(next).toBe(-1);
});

test("the level is the key's, with a source's own levels and with a key given outright", async () => {
  const source = 'sources:\n  web: { type: http, listen: 0, levels: { audit: 35, warn: 30, error: 40 } }\n';
  const { cwd, url, send } = await startAdmin(ADMIN + source + KEEP);
  const page = await openTail(url);
  await send({ level: 35 }, { level: 40 });
  const given = { 'core.fatal.x': '{"level":30}', 'core.review.x': '{}', 'orders.created': '{"level":50}' };
  for (const [key, record] of Object.entries(given)) {
    expect(await runCli(['send', key, record], { cwd })).toMatchObject({ code: 0 });
    await page.locator('.key', { hasText: key }).waitFor();
  }
  const levels = await page.locator('.level').allTextContents();
  expect(levels.reverse()).toEqual(['audit', 'error', 'fatal', 'review', 'error']);
});

test('a key with a blank is tailed, and the patterns survive a reload and Back', async () => {
  const { url, send } = await startAdmin();
  const odd = 'a.b, "c" d';
  await send({ system: odd });
  const page = await openConsole(url);
  const field = page.getByLabel('Patterns');
  async function expectTailed(...systems: string[]) {
    await until(async () => (await page.locator('.empty code').count()) === systems.length);
    await page.getByText('following').waitFor();
    await send(...['my app', 'app', 'core', odd].map((system) => ({ system })));
    const keys = systems.map((system) => `${system.replace('.', '_')}.info.common`);
    await until(async () => expect(await page.locator('.key').allTextContents()).toEqual(keys));
  }
  await page.getByRole('region', { name: 'Busiest keys' }).getByRole('link').click();
  await expectTailed(odd);

  await field.fill('my app.#, core.#');
  await field.press('Enter');
  await page.locator('.empty').getByText('my app.#').waitFor();
  await expectTailed('core', 'my app');
  await field.fill('app.# core.#');
  await field.press('Enter');
  await page.reload();
  expect(await field.inputValue()).toBe('app.# core.#');
  await expectTailed('core', 'app');
  await page.goBack();
  await until(async () => expect(await field.inputValue()).toBe('my app.#, core.#'));
  await expectTailed('core', 'my app');
});

test('conditions choose the latest matches of a burst, a click adds one, and mistakes are named', async () => {
  const { url, send } = await startAdmin();
  const page = await openConsole(`${url}/#tail?q=core.%23,pay*&filter=n<400`);
  await page.getByText('the pattern "pay*"').waitFor();
  await send(...many(1000, { system: 'core' }));
  const latest = [...downFrom(399, 300), 'Not shown: 100 earlier records'];
  await until(async () => expect(await rowsOf(page)).toEqual(latest));

  await page.locator('.record summary').first().click();
  await page.getByRole('link', { name: '399' }).click();
  await page.locator('.empty').getByText('n=399').waitFor();
  await page.getByText('following').waitFor();
  await send(...many(1000, { system: 'core' }));
  await until(async () => expect(await rowsOf(page)).toEqual([399]));

  await page.getByLabel('Filter').fill('timeout');
  await page.keyboard.press('Enter');
  await page.locator('.empty').getByText('timeout').waitFor();
  await page.getByText('following').waitFor();
  await send({ system: 'core', n: 1 }, { system: 'core', n: 2, cause: 'Timeout' }, { system: 'core', n: 3 });
  await until(async () => expect(await rowsOf(page)).toEqual([2]));

  await page.getByLabel('Filter').fill('msg~^(a+)+$');
  await page.keyboard.press('Enter');
  await page.locator('.empty').getByText('msg~').waitFor();
  await page.getByText('following').waitFor();
  await send({ system: 'core', msg: `${'a'.repeat(60)}!` });
  await page.getByText('takes too long').waitFor();
  await page.getByText('stopped').waitFor();
});
