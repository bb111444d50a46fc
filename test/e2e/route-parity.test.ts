// `route --source` and a config's tests say what real delivery does.
import { createSocket } from 'node:dgram';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encode } from '@msgpack/msgpack';
import { expect, test } from 'vitest';
import { cri, docker } from '../sources/framing/support.js';
import { otlpRequest, pairs } from '../sources/http/protobuf.js';
import { portIn, send } from '../sources/listening.js';
import { runCli, scratch, startDaemon, until } from '../support/index.js';
import { deliveredRoutes, QUEUES, ROUTE_SAMPLES, routesSaid } from '../support/routes.js';

const SYSLOG = [
  '<131>1 2026-03-04T05:06:07Z h1 shop 7 - - failed',
  '<14>db[3]: {"level":50,"ms":900}',
  '<12>cron:late',
];
const CASES: [object, string[]][] = [
  [{ type: 'file', defaults: { system: '{fileStem}' } }, ROUTE_SAMPLES],
  [{ type: 'file', format: 'cri' }, [cri('{"level":50}'), cri('WARN slow', 'F', 'stderr')]],
  [{ type: 'file', format: 'docker', addFields: { ms: 900 } }, [docker('ERROR:root:x\n')]],
  [{ type: 'stdin', format: 'logfmt' }, ['level=warn ms=900', 'system=core', 'ERROR a="b']],
  [
    { type: 'tcp', multiline: { start: '^\\S' }, trustKey: true },
    ['ERROR a\n  at b\nWARN c', '{"logKey":"core.x"}'],
  ],
  [{ type: 'http' }, ['[{"level":50},{"system":"core"}]', '{"level":40}{"ms":900}', 'ERROR:root:x']],
  [{ type: 'http' }, [JSON.stringify(otlpRequest([{ severityNumber: 17, attributes: pairs({ ms: 900 }) }]))]],
  [
    { type: 'forward' },
    ['{"tag":"core.pay","level":40}', '{"tag":"a","container_name":"/web","log":"ERROR x"}'],
  ],
  [{ type: 'syslog' }, SYSLOG],
  [{ type: 'syslog', protocol: 'udp', format: 'logfmt' }, ['<14>db: level=error ms=900', '<11>db: a\nb']],
];

test.each(CASES)('%j', async (source: Record<string, unknown>, samples) => {
  const place = source.type === 'file' ? { paths: 'in/*.log' } : source.type === 'stdin' ? {} : { listen: 0 };
  const cwd = scratch({
    'topiclog.yaml': JSON.stringify({ sources: { in: { ...source, ...place } }, ...QUEUES }),
    'in/api.log': '',
  });
  const daemon = await startDaemon({ cwd, input: true });
  const port = portIn(daemon.output.stderr);
  const lines = samples.map((sample) => `${sample.trimEnd()}\n`).join('');
  if (source.type === 'file') writeFileSync(join(cwd, 'in/api.log'), lines);
  else if (source.type === 'stdin') daemon.child.stdin?.write(lines);
  else if (source.type === 'http')
    for (const body of samples) {
      const [path, headers] = body.includes('resourceLogs')
        ? ['v1/logs', { 'content-type': 'application/json' }]
        : ['logs'];
      await fetch(`http://127.0.0.1:${port}/${path}`, { method: 'POST', body, headers });
    }
  else if (source.type === 'forward')
    for (const record of samples.map((sample) => JSON.parse(sample)))
      await send(port, Buffer.from(encode([record.tag, 0, record])));
  else if (source.protocol === 'udp') {
    const socket = createSocket('udp4');
    for (const sample of samples) await new Promise((sent) => socket.send(sample, port, '127.0.0.1', sent));
    socket.close();
  } else await send(port, lines);

  const said = await routesSaid(cwd, samples, ['--file', 'in/api.log']);
  await until(() => deliveredRoutes(cwd).length >= said.length);
  await daemon.stop();
  expect(said).toEqual(deliveredRoutes(cwd));
});

test("route asks for a file's name only where it matters, and a test can give one", async () => {
  const sources = {
    many: { type: 'file', paths: 'in/*.log', defaults: { system: '{fileStem}' } },
    one: { type: 'file', paths: 'core.log', defaults: { system: '{fileStem}' } },
  };
  const tests = [
    { source: 'many', file: 'in/core.log', record: 'x', key: 'core.info.common', queues: ['core'] },
  ];
  const cwd = scratch({ 'topiclog.yaml': JSON.stringify({ sources, tests, ...QUEUES }) });
  const route = (source: string, text: string) => runCli(['route', '--source', source, text], { cwd });
  expect(await route('many', 'x')).toMatchObject({ code: 2, stderr: expect.stringContaining('--file') });
  expect((await route('many', '{"system":"a"}')).stdout).toMatch(/^a\.info\.common/);
  expect((await route('one', 'x')).stdout).toMatch(/^core\.info\.common/);
  expect((await runCli(['check'], { cwd })).code).toBe(0);
});
