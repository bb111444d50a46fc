import { readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeCertificates } from '../support/certificates.js';
import { startCollector, startServer } from '../support/collector.js';
import { runCli, scratch, startDaemon, until } from '../support/index.js';
import { ADMIN, ask, clientOf, KEEP, many, SOURCE, shipTo, startAdmin, urlIn } from './support.js';

async function health(url: string) {
  const { status, text } = await ask(`${url}/healthz`);
  return { code: status, ...JSON.parse(text) };
}

test('a made password is private, shown only by status, and the same after a restart', async () => {
  const { cwd, daemon, url, logIn } = await startAdmin(`admin: { listen: 0 }\n${KEEP}`);
  const { admin } = JSON.parse((await runCli(['status', '--json'], { cwd })).stdout);
  expect(admin).toEqual({ url, password: expect.stringMatching(/^\w{32}$/) });
  expect((await runCli(['status'], { cwd })).stdout).toMatch(
    new RegExp(`${url}\npassword +${admin.password}`),
  );
  expect(statSync(join(cwd, '.topiclog/topiclog.yaml/admin-password')).mode & 0o777).toBe(0o600);
  expect(await logIn(admin.password)).toBe(200);
  expect((await daemon.stop()).stderr).not.toContain(admin.password);
  const again = await startDaemon({ cwd });
  expect(await clientOf(urlIn(again.output.stderr)).logIn(admin.password)).toBe(200);
});

test('reloads add, change and remove the listener, and one that cannot listen changes nothing', async () => {
  const { cwd, daemon } = await startAdmin(KEEP);
  async function reload(admin: string) {
    const reloads = () => daemon.output.stderr.split('reloaded').length;
    const before = reloads();
    writeFileSync(join(cwd, 'topiclog.yaml'), admin + KEEP);
    await until(() => reloads() > before);
    return clientOf(urlIn(daemon.output.stderr));
  }
  expect(await (await reload(ADMIN)).logIn()).toBe(200);
  const changed = await reload('admin: { listen: 0, password: second }\n');
  expect([await changed.logIn(), await changed.logIn('second')]).toEqual([401, 200]);

  const { port } = new URL(await startServer(() => {}));
  const kept = await reload(`admin: { listen: ${port}, password: third }\n`);
  expect(daemon.output.stderr).toMatch(/admin: .*already in use.*its old options stay/);
  expect(await kept.logIn('second')).toBe(200);

  await expect((await reload('')).logIn()).rejects.toThrow('ECONNREFUSED');
  expect((await runCli(['status'], { cwd })).stdout).not.toContain('console');
});

test('a taken port stops a daemon from starting, and is no concern of --once', async () => {
  const { port } = new URL(await startServer(() => {}));
  const cwd = scratch({ 'topiclog.yaml': `admin: { listen: ${port} }\n${KEEP}` });
  expect(await runCli(['run'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/admin: .*already in use/),
  });
  expect((await runCli(['run', '--once'], { cwd })).code).toBe(0);
});

test('it serves HTTPS', async () => {
  const dir = scratch();
  await makeCertificates(dir);
  const { url } = await startAdmin(
    `admin: { listen: 0, tls: { cert: ${dir}/server.pem, key: ${dir}/server.key } }\n${KEEP}`,
  );
  const status = await new Promise((resolve, reject) => {
    get(`${url}/healthz`, { ca: readFileSync(join(dir, 'ca.pem')) }, (response) =>
      resolve(response.resume().statusCode),
    ).on('error', reject);
  });
  expect(status).toBe(200);
});

test('/healthz names a failing sink, and fails only once the spool is full', async () => {
  const collector = await startCollector(() => 503);
  const { url, send } = await startAdmin(ADMIN + SOURCE + KEEP + shipTo(collector.url, ', maxSize: 4KiB'));
  expect(await health(url)).toEqual({
    code: 200,
    status: 'ok',
    spool: { full: false, damaged: false },
    failing: [],
    problems: [],
  });
  await send({ system: 'biz' });
  await until(async () =>
    expect(await health(url)).toMatchObject({ code: 200, status: 'degraded', failing: ['ship/collector'] }),
  );
  await send(...many(1000, { system: 'biz' }));
  await until(async () => expect(await health(url)).toMatchObject({ code: 503, spool: { full: true } }));
  collector.respond = () => 200;
  await until(async () => expect(await health(url)).toMatchObject({ code: 200, status: 'ok' }));
});

test('/healthz fails until damaged bytes are removed', async () => {
  const piece = 'spool/damaged/0.seg.0';
  const { cwd, url } = await startAdmin(`spool: { dir: spool }\n${ADMIN}${KEEP}`, { [piece]: 'x' });
  expect(await health(url)).toMatchObject({ code: 503, status: 'unhealthy', spool: { damaged: true } });
  rmSync(join(cwd, piece));
  await until(async () => (await health(url)).code === 200);
});
