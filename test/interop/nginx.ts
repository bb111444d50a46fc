// Debian's nginx, in the foreground and stopped after the test.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startProcess, textOf, until } from '../support/index.js';

/** `http` is the content of that block. Everything is written in `cwd`. */
export async function startNginx(cwd: string, http: string, env = {}) {
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path tmp;`,
  );
  writeFileSync(
    join(cwd, 'nginx.conf'),
    `daemon off; master_process off; pid pid; error_log error.log notice; events {}
     http { ${temporary.join(' ')} access_log access.log; ${http} }`,
  );
  const nginx = startProcess('nginx', ['-p', cwd, '-e', 'error.log', '-c', 'nginx.conf'], {
    cwd,
    env: { PATH: `${process.env.PATH}:/usr/sbin`, ...env },
  });
  await until(() => textOf(cwd, 'pid') !== '');
  return nginx;
}
