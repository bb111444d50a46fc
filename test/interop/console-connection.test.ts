// The console behind TLS and nginx, and while the daemon restarts, hangs or is cut off.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ADMIN, KEEP, PASSWORD, SOURCE, shipTo, startAdmin } from '../admin/support.js';
import { makeCertificates } from '../support/certificates.js';
import { startCollector } from '../support/collector.js';
import { freePort, scratch, startDaemon, until } from '../support/index.js';
import { expectInView, logIn, openConsole, PHONE } from './browser.js';
import { startNginx } from './nginx.js';

/** The test's own authority is not one that the browser knows. */
const PRIVATE_TLS = { ignoreHTTPSErrors: true };

test('over its own TLS, the console logs in, tails and pauses', async () => {
  const keys = scratch();
  makeCertificates(keys);
  const tls = `tls: { cert: ${keys}/server.pem, key: ${keys}/server.key }`;
  const { url, send } = await startAdmin(ADMIN.replace('listen: 0', `listen: 0, ${tls}`) + SOURCE + KEEP);
  expect(url).toMatch(/^https:/);
  const page = await openConsole(url, PRIVATE_TLS);
  await page.getByRole('button', { name: 'Pause keep/file' }).click();
  await page.getByRole('button', { name: 'Resume keep/file' }).waitFor();
  await page.getByRole('link', { name: 'Live tail' }).click();
  await page.getByText('following').waitFor();
  await send({ msg: 'over TLS' });
  await page.getByText('over TLS').waitFor();
});

test.each(['http', 'https'])(
  "behind nginx over %s with the manual's line, the tail flows and marks a cut, and a stop is said",
  async (scheme) => {
    const { daemon, url, send } = await startAdmin();
    const [cwd, port] = [scratch(), await freePort()];
    makeCertificates(cwd);
    const server = `server {
      listen 127.0.0.1:${port} ${scheme === 'https' ? 'ssl' : ''};
      ssl_certificate server.pem; ssl_certificate_key server.key;
      location /topiclog/ { proxy_pass ${url}/; }
    }`;
    const nginx = await startNginx(cwd, server);
    const page = await openConsole(`${scheme}://127.0.0.1:${port}/topiclog/#tail`, PRIVATE_TLS);
    await page.getByText('following').waitFor();
    await send({ msg: 'before' });
    await page.getByText('before').waitFor();

    await nginx.stop();
    await page.getByText('connecting').waitFor();
    await send({ msg: 'missed' });
    await startNginx(cwd, server);
    await page.getByText('following').waitFor();
    await send({ msg: 'after' });
    const rows = [/after/, /^Disconnected: records from \S+ to \S+ may be missing$/, /before/];
    await until(async () =>
      expect(await page.locator('.records > *').allTextContents()).toEqual(
        rows.map((row) => expect.stringMatching(row)),
      ),
    );

    await daemon.stop();
    await page.getByText('topiclog does not answer; what you see may be out of date').waitFor();
  },
);

test('a restart is said, and the login leads back to the same view with the pasted record', async () => {
  const admin = `admin: { listen: ${await freePort()}, password: ${PASSWORD} }\n`;
  const { cwd, daemon, url } = await startAdmin(admin + SOURCE + KEEP);
  const page = await openConsole(`${url}/#route`);
  await page.getByLabel('A key, a JSON record').fill('{"system":"core"}');
  await daemon.stop();
  await startDaemon({ cwd });
  await page.getByText('topiclog has restarted').waitFor();
  await logIn(page);
  await page.getByText('to keep/file').waitFor();

  writeFileSync(join(cwd, 'topiclog.yaml'), admin.replace(' }', ', hosts: [logs.test] }') + SOURCE + KEEP);
  await page.getByText('the session has ended').waitFor();
});

test("a pause during a cut fails beside the sink's own error, and its message goes with the cut", async () => {
  const collector = await startCollector(() => ({ status: 503, body: 'out of tea' }));
  const { url, send } = await startAdmin(ADMIN + SOURCE + KEEP + shipTo(collector.url));
  await send({ system: 'biz' });
  const page = await openConsole(url, PHONE);
  const sink = page.getByRole('article', { name: 'ship/collector' });
  await sink.getByText('out of tea').waitFor();
  await page.context().setOffline(true);
  await sink.getByRole('button', { name: 'Pause' }).click();
  await sink.getByText('does not answer').waitFor();
  expect(await sink.getByText('out of tea').count()).toBe(1);
  expect(await page.evaluate('scrollY')).toBeGreaterThan(200);
  await expectInView(page.getByText('what you see may be out of date'));

  await page.context().setOffline(false);
  await until(async () => (await page.getByText('does not answer').count()) === 0);
  expect(await sink.getByText('out of tea').count()).toBe(1);
});

test('logging out of a daemon that hangs leaves nothing on the screen or in the tab', async () => {
  const { daemon, url } = await startAdmin();
  const page = await openConsole(`${url}/#route`);
  await page.getByLabel('A key, a JSON record').fill('{"system":"core","card":4242}');
  await page.getByText('to keep/file').waitFor();
  daemon.child.kill('SIGSTOP');
  try {
    await page.getByRole('button', { name: 'Log out' }).click();
    await page.getByLabel('Password').waitFor();
    expect(await page.content()).not.toMatch(/4242|keep/);
  } finally {
    daemon.child.kill('SIGCONT');
  }
  await logIn(page);
  expect(await page.getByLabel('A key, a JSON record').inputValue()).toBe('');
});
