import { expect, test } from 'vitest';
import { appFolder, withDestination, withTransport } from '../support/apps.js';

const CUSTOM = '{ customLevels: { audit: 35 }, messageKey: "text", base: { system: "core" } }';
const LABELS =
  '{ customLevels: { audit: 35 }, base: { system: "core" }, formatters: { level: (level) => ({ level }) } }';
const LOG = "log.audit('a'); log.child({ system: 'biz' }).error({ type: 'important' }, 'b');";
const TARGETS = `[
  { target: 'topiclog/pino', level: 'debug' },
  { target: 'pino/file', level: 'debug', options: { destination: 'copy.log' } },
]`;

test.each([
  ['a destination', withDestination({}, CUSTOM)],
  ['a destination with level labels', withDestination({}, LABELS)],
  ['a destination whose records another process delivers', withDestination({ deliver: false }, CUSTOM)],
  ['a transport', withTransport({}, CUSTOM)],
  ['a transport with level labels', withTransport({}, LABELS)],
  [
    'one of several targets',
    `import pino from 'pino'; const log = pino({ ...${CUSTOM}, transport: { targets: ${TARGETS} } });`,
  ],
  [
    'targets made apart',
    `import pino from 'pino'; const log = pino(${CUSTOM}, pino.transport({ targets: ${TARGETS} }));`,
  ],
  ['multistream', withDestination({}, CUSTOM).replace(', stream)', ', pino.multistream([{ stream }]))')],
])('custom levels and children give the right keys through %s', async (_, setUp) => {
  const app = appFolder();
  expect(await app.run(setUp + LOG)).toMatchObject({ code: 0, stderr: '' });
  await app.cli('run', '--once');
  expect(app.records().map(({ logKey }) => logKey)).toEqual(['core.audit.common', 'biz.error.important']);
});

test("a child's own levels count from its first record", async () => {
  const app = appFolder();
  await app.run(`${withDestination({ sync: false })}
    log.info('a'); log.child({}, { customLevels: { notable: 45 } }).notable('b'); log.warn('c');`);
  expect(app.records().map(({ logKey }) => logKey.split('.')[1])).toEqual(['info', 'notable', 'warn']);
});

test('children that give one number two names each keep their own', async () => {
  const app = appFolder();
  await app.run(`${withDestination()}
    const [a, b] = [{ audit: 35 }, { notable: 35 }].map((customLevels) => log.child({}, { customLevels }));
    a.audit('1'); b.notable('2'); a.audit('3');`);
  expect(app.records().map(({ logKey }) => logKey.split('.')[1])).toEqual(['audit', 'notable', 'audit']);
});

test('as the last stage of a pino pipeline, it joins characters that were cut in two', async () => {
  const app = appFolder({
    'bytewise.mjs': `import { Transform } from 'node:stream';
      export default () => new Transform({
        transform(chunk, _, done) {
          for (const byte of chunk) this.push(Buffer.of(byte));
          done();
        },
      });`,
  });
  await app.run(`import pino from 'pino';
    pino({ transport: { pipeline: [{ target: './bytewise.mjs' }, { target: 'topiclog/pino' }] } }).info('é漢😀');`);
  expect(app.records()).toMatchObject([{ msg: 'é漢😀' }]);
});

test('the config may be a file URL', async () => {
  const app = appFolder();
  await app.run(
    `${withDestination().replace('{}', "{ config: new URL('topiclog.yaml', import.meta.url) }")} log.warn('a');`,
  );
  expect(app.records()).toMatchObject([{ msg: 'a' }]);
});

test('it works from CommonJS, and as the only argument of pino', async () => {
  const app = appFolder();
  await app.run("require('pino')(require('topiclog/pino').destination()).warn('a');", { ending: 'cjs' });
  expect(app.records()).toMatchObject([{ msg: 'a', logKey: 'app.warn.common' }]);
});

test.each([true, false])(
  "with sync: %s, of a call's own fields only system decides the system",
  async (sync) => {
    const app = appFolder();
    await app.run(`${withDestination({ sync }, '{ name: "shop" }')}
    log.error({ service: 'stripe' });
    log.info({ service: 'stripe', system: 'core' });
    log.child({ service: 'pay' }).info({ service: 'stripe' });
    log.child({ name: 'db' }).info({ app: 'ios' });
    log.info('plain');
    pino(stream).info({ name: 'A. Customer', label: 'gift' });`);
    expect(
      app
        .records()
        .map(({ logKey }) => logKey.split('.')[0])
        .join(' '),
    ).toBe('shop core pay shop shop app');
    expect(app.records()[0]).toMatchObject({ name: 'shop', service: 'stripe', logKey: 'shop.error.common' });
  },
);

test.each([
  ['a destination', withDestination],
  ['a transport', withTransport],
])('the system option of %s is for records with no system field', async (_, setUp) => {
  const app = appFolder();
  await app.run(`${setUp({ system: 'shop' }, '{ name: "api" }')}
    log.info('a'); log.info({ service: 'stripe' }); log.info({ system: 'core' });`);
  expect(app.records().map(({ logKey }) => logKey.split('.')[0])).toEqual(['shop', 'shop', 'core']);
  expect(app.records()[0]).not.toHaveProperty('system');
});

test("a transport takes the logger's name before a call's service", async () => {
  const app = appFolder();
  await app.run(`${withTransport({}, '{ name: "shop" }')}
    log.info('a'); log.error({ service: 'stripe' }); log.info({ app: 'ios', system: 'core' });`);
  expect(app.records().map(({ logKey }) => logKey.split('.')[0])).toEqual(['shop', 'shop', 'core']);
});
