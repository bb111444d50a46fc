import { chmodSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { appFolder, TO_FILE, withDestination } from '../support/apps.js';
import { runCli } from '../support/index.js';

const withGroup = (group: string | number) =>
  appFolder({ 'topiclog.yaml': TO_FILE.replace('dir: spool', `dir: spool, group: ${group}`) });

test('spool.group opens the inboxes to the group, and nothing else', async () => {
  const gid = process.getgid?.() ?? 0;
  const app = withGroup(gid);
  await app.run(`${withDestination()} log.info('a');`);
  const access = (path: string) => {
    const stats = statSync(join(app.cwd, path));
    return [(stats.mode & 0o7777).toString(8), stats.gid];
  };
  expect(['spool', 'spool/inbox', 'spool/segments'].map(access)).toEqual([
    ['710', gid],
    ['3770', gid],
    ['700', gid],
  ]);
});

test('a group that does not exist is named', async () => {
  const { code, stderr } = await withGroup('no-such-group').run(withDestination());
  expect(code).toBe(1);
  expect(stderr).toContain('cannot find the group "no-such-group"');
});

// Only root can act as other users.
describe.runIf(process.getuid?.() === 0)('between users', () => {
  const [OWNER, MEMBER, STRANGER, GROUP] = [61_001, 61_002, 61_003, 61_000];
  /** The user changes once the code is loaded, as it may lie in a private folder. */
  const logAs = (user: number, groups: number[]) => `
    import pino from 'pino';
    import { destination } from 'topiclog/pino';
    process.setgroups(${JSON.stringify(groups)}); process.setgid(${user}); process.setuid(${user});
    pino(destination()).info('from ${user}');`;

  test("root does not work on another user's stopped spool, but may look at it", async () => {
    const app = withGroup(GROUP);
    chmodSync(app.cwd, 0o777);
    await app.run(logAs(OWNER, [GROUP]));
    for (const command of ['dead replay', 'run --once']) {
      expect(await runCli(command.split(' '), app)).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('run this command as that user'),
      });
    }
    expect(await runCli(['status'], app)).toMatchObject({ code: 0 });
    const spool = join(app.cwd, 'spool');
    const names = readdirSync(spool, { recursive: true, encoding: 'utf8' });
    expect(names.filter((name) => statSync(join(spool, name)).uid !== OWNER)).toEqual([]);
  });

  test("a member's and root's records wait for the owner, and a stranger is told what is missing", async () => {
    const app = withGroup(GROUP);
    chmodSync(app.cwd, 0o777);
    await app.run(logAs(OWNER, [GROUP]));
    expect(await app.run(logAs(MEMBER, [GROUP]))).toMatchObject({ code: 0 });
    expect(await app.run(logAs(0, []))).toMatchObject({ code: 0 });
    expect((await app.run(logAs(STRANGER, []))).stderr).toContain('can let a group in with spool.group');
    expect(app.records()).toHaveLength(1);
    await app.run(logAs(OWNER, [GROUP]));
    expect(app.records().map(({ msg }) => msg)).toEqual(
      [OWNER, MEMBER, 0, OWNER].map((user) => `from ${user}`),
    );
  });
});
