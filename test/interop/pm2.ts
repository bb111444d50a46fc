// The real PM2, with a daemon and a home of its own, both gone after the test.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { onTestFinished } from 'vitest';
import { ROOT, scratch } from '../support/index.js';

/** These keep it off the network: its check for a new version at the first run, the daily one, and its agent. */
const OFFLINE = { PM2_DISCRETE_MODE: 'true', PM2_DISABLE_VERSION_CHECK: 'true', PM2_NO_INTERACTION: 'true' };

/** Gives a function that runs a `pm2` command in `cwd`, and gives its output. */
export function pm2In(cwd: string, variables: Record<string, string> = {}) {
  const home = scratch();
  const env = { ...process.env, ...variables, ...OFFLINE, PM2_HOME: home };
  const bin = join(ROOT, 'node_modules/pm2/bin/pm2');
  const pm2 = async (...args: string[]) =>
    (await promisify(execFile)(process.execPath, [bin, ...args], { cwd, env })).stdout;
  onTestFinished(async () => void (await pm2('kill')));
  return { pm2, home };
}
