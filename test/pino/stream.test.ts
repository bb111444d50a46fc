import { expect, test } from 'vitest';
import { appFolder, withDestination } from '../support/apps.js';

test('it is a Writable that takes text and JSON in chunks that end anywhere', async () => {
  const app = appFolder();
  const result = await app.run(`${withDestination({ system: 'shop' })}
    import { Console } from 'node:console';
    import { Readable } from 'node:stream';
    import { pipeline } from 'node:stream/promises';
    new Console(stream).log('ERROR no %s\\t"a.b.c"', 'stock');
    stream.write('half ');
    log.warn('between');
    stream.write('a line\\n\\n');
    const bytes = Buffer.from('{"level":50,"msg":"é漢😀"}\\r\\nno newline');
    await pipeline(Readable.from(Array.from(bytes, (byte) => Buffer.of(byte))), stream);
    stream.write('after the end\\n');`);
  expect(result).toMatchObject({ code: 0, stderr: '' });
  await app.cli('run', '--once');
  expect(app.records().map(({ logKey, msg }) => `${logKey} ${msg}`)).toEqual([
    'shop.error.common ERROR no stock\t"a.b.c"',
    'shop.warn.common between',
    'shop.info.common half a line',
    'shop.error.common é漢😀',
    'shop.info.common no newline',
    'shop.info.common after the end',
  ]);
});

test('drain delivers now, any number of times, and an exit takes an unfinished line', async () => {
  const app = appFolder();
  const { stdout } = await app.run(`${withDestination({ sync: false })}
    import { readFileSync } from 'node:fs';
    for (let n = 0; n < 3; n++) {
      log.info({ n });
      await Promise.all([stream.drain(), stream.drain()]);
      console.log(readFileSync('out.log', 'utf8').split('\\n').length - 1);
    }
    stream.write('last');`);
  expect(stdout).toBe('1\n2\n3\n');
  expect(app.records()[3]).toMatchObject({ msg: 'last' });
});

test("behind a multistream, a logger's flush waits for the disk and tells of a failure", async () => {
  const app = appFolder();
  const { stdout } = await app.run(`${withDestination({ sync: false, deliver: false })}
    import { rmSync, writeFileSync } from 'node:fs';
    import { setTimeout } from 'node:timers/promises';
    const outer = pino({}, pino.multistream([stream]));
    rmSync('spool', { recursive: true });
    writeFileSync('spool', '');
    outer.child({}).info('refused');
    await new Promise((done) => outer.flush((error) => done(console.log(error.message))));
    rmSync('spool');
    await setTimeout(150); // After a failure, the inbox is not tried for 100 ms.
    outer.info('kept');
    outer.flush((error) => error || process.kill(process.pid, 'SIGKILL'));`);
  expect(stdout).toContain('records went to stderr');
  await app.cli('run', '--once');
  expect(app.records()).toMatchObject([{ msg: 'kept' }]);
});
