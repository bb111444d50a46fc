// Chromium, for the console's tests. A file that imports this gets one browser, and each test a profile of its own.
import { execFileSync } from 'node:child_process';
import { type Browser, type BrowserContextOptions, chromium, type Locator, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { PASSWORD } from '../admin/support.js';

export const PHONE = { viewport: { width: 320, height: 640 }, hasTouch: true, isMobile: true };

let browser: Browser;

beforeAll(async () => {
  browser = await chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
    ],
  });
});
afterAll(() => browser.close());

/** All of it is on the screen, and nothing covers or clips its middle. */
export async function expectInView(locator: Locator) {
  const isInView = await locator.evaluate((element) => {
    const { top, bottom, left, right } = element.getBoundingClientRect();
    const page = element.ownerDocument;
    const { clientWidth, clientHeight } = page.documentElement;
    const isOnTop = element.contains(page.elementFromPoint((left + right) / 2, (top + bottom) / 2));
    return isOnTop && top >= 0 && left >= 0 && bottom <= clientHeight && right <= clientWidth;
  });
  expect(isInView).toBe(true);
}

export async function logIn(page: Page) {
  await page.locator('input[type=password]:focus').waitFor();
  await page.keyboard.type(`${PASSWORD}\n`);
  await page.getByRole('region').first().waitFor();
}

/** Opens `url`, which may name a view, and logs in. The test fails if the page throws, breaks its policy or asks another server for anything. */
export async function openConsole(url: string, options: BrowserContextOptions = {}) {
  const page = await browser.newPage(options);
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  page.on('request', (sent) => sent.url().startsWith(url.split('#')[0]) || faults.push(sent.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  await logIn(page);
  return page;
}
