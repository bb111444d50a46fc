// Real programs log, catch an exception, and die of another.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch, startProcess } from '../support/index.js';
import { ELSEWHERE, readLogs } from './read-logs.js';

const PYTHON = `import logging
logging.basicConfig(level=logging.INFO, format='%(asctime)s %(levelname)s %(name)s: %(message)s')
def pay():
    try:
        {}['card']
    except KeyError as cause:
        raise ValueError('café declined') from cause
logging.info('started')
try:
    pay()
except ValueError:
    logging.exception('payment failed')
logging.info('trying again')
pay()
`;

const JAVA = `import java.util.logging.*;
public class Shop {
  static void pay() { throw new IllegalStateException("declined\\ntwice", new java.io.IOException("no card")); }
  public static void main(String[] args) {
    Logger log = Logger.getLogger("shop");
    log.info("started");
    try { pay(); } catch (RuntimeException e) { log.log(Level.SEVERE, "payment failed", e); }
    log.info("trying again");
    pay();
  }
}`;

const NODE = `const log = (level, ...parts) => console.error(new Date().toISOString(), level, ...parts);
function pay() { throw new RangeError('declined', { cause: new Error('no card') }); }
log('INFO', 'started');
try { pay(); } catch (error) { log('ERROR', 'payment failed', error); }
log('INFO', 'trying again');
pay();
`;

test.each([
  ['python3', 'shop.py', PYTHON, /^Traceback.*KeyError.*direct cause.*ValueError: café declined$/s],
  ['java', 'Shop.java', JAVA, /^Exception in thread "main".*twice.*Caused by: java.io.IOException: no card/s],
  [
    'node',
    'shop.js',
    NODE,
    /shop.js:2\n.*RangeError: declined.*\[cause\]: Error: no card.*Node.js v[\d.]+$/s,
  ],
])('%s', async (command, file, program, crash) => {
  const [cwd, began] = [scratch({ [file]: program }), Date.now()];
  const { stderr } = await startProcess(command, [file], { cwd, env: { TZ: ELSEWHERE } }).exited;
  // A supervisor starts it again.
  writeFileSync(join(cwd, 'app.log'), stderr.repeat(2));
  const source = { paths: ['app.log'], multiline: 'stacktrace', time: { zone: ELSEWHERE } };
  const { records } = await readLogs(cwd, source, began);
  const run = [
    ['app.info.common', expect.stringMatching(/started$/)],
    ['app.error.common', expect.stringMatching(/payment failed.*declined.*card|card.*declined/s)],
    ['app.info.common', expect.stringMatching(/trying again$/)],
    ['app.error.common', expect.stringMatching(crash)],
  ];
  expect(records.map(({ logKey, msg }) => [logKey, msg])).toEqual([...run, ...run]);
});
