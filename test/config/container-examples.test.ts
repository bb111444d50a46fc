// The examples' own configs, on folders laid out as the kubelet and Docker do.
import { appendFileSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { linesOf, ROOT, runCli, scratch, textOf } from '../support/index.js';

const [configMap, daemonSet] = parseAllDocuments(
  textOf(ROOT, 'config/examples/kubernetes/daemonset.yaml'),
).map((document) => document.toJS());
const POD = { 'spec.nodeName': 'node-1', 'metadata.namespace': 'logging', 'metadata.name': 'topiclog-x7k2p' };
const podEnv = Object.fromEntries(
  daemonSet.spec.template.spec.containers[0].env.map(
    (each: { name: string; value?: string; valueFrom: { fieldRef: { fieldPath: keyof typeof POD } } }) => [
      each.name,
      each.value ?? POD[each.valueFrom.fieldRef.fieldPath],
    ],
  ),
);

const TIME = '2026-03-04T05:06:07.123456789Z';
const cri = (text: string) => `${TIME} stdout F ${text}\n`;
const docker = (text: string, attrs?: object) =>
  `${JSON.stringify({ log: `${text}\n`, stream: 'stdout', attrs, time: TIME })}\n`;

/** The config runs with /var moved into a scratch folder, and a file in place of its collector. */
function host(text: string) {
  const cwd = scratch();
  const config = parse(text.replaceAll('/var/', `${cwd}/var/`));
  config.queues.all.sinks = { file: { type: 'disk', path: 'out.log', includeKey: true } };
  writeFileSync(join(cwd, 'topiclog.yaml'), JSON.stringify(config));
  const at = (path: string) => {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    return join(cwd, path);
  };
  const run = async () => {
    const { code, stderr } = await runCli(['run', '--once'], { cwd, env: podEnv });
    return { code, stderr, records: linesOf(cwd, 'out.log').map((line) => JSON.parse(line)) };
  };
  return { cwd, at, run };
}

test('the DaemonSet keys records by container, through rotations and restarts, and skips only its own pod', async () => {
  const { at, run } = host(configMap.data['topiclog.yaml']);
  const log = at('var/log/pods/shop_web-5d9c_1f0e-77/api-server/0.log');
  writeFileSync(log, cri('{"level":50,"name":"pay","msg":"a","k8s":{"namespace":"kube-system"}}'));
  writeFileSync(at('var/log/pods/logging_topiclog-x7k2p_aa/topiclog/0.log'), cri('own'));
  writeFileSync(at('var/log/pods/logging_topiclog-ui-1_bb/ui/0.log'), cri('b'));
  writeFileSync(at('var/log/pods/other_topiclog-x7k2p_cc/topiclog/0.log'), cri('c'));
  await run();
  writeFileSync(`${log}.20260304-050607.gz`, gzipSync(textOf(log) + cri('d')));
  rmSync(log);
  writeFileSync(`${log}.20260304-060607`, cri('e'));
  writeFileSync(log, cri('f'));
  writeFileSync(join(dirname(log), '1.log'), cri('g'));
  const { code, records } = await run();
  expect(code).toBe(0);
  expect(records.map(({ msg, logKey, k8s }) => `${msg} ${logKey} ${k8s.namespace}`).sort()).toEqual([
    'a api-server.error.common shop',
    'b ui.info.common logging',
    'c topiclog.info.common other',
    ...['d', 'e', 'f', 'g'].map((msg) => `${msg} api-server.info.common shop`),
  ]);
  expect(records.find(({ msg }) => msg === 'd')).toMatchObject({
    node: 'node-1',
    k8s: { pod: 'web-5d9c', uid: '1f0e-77', container: 'api-server' },
  });
});

test("the DaemonSet names a link into Docker's folder, and reads it once that is mounted", async () => {
  const { cwd, at, run } = host(configMap.data['topiclog.yaml'].replace('format: cri', 'format: docker'));
  const [link, target] = ['var/log/pods/shop_web_1f/api/0.log', 'var/lib/docker/containers/c0/c0-json.log'];
  symlinkSync(join(cwd, target), at(link));
  expect((await run()).stderr).toContain(
    `cannot read ${cwd}/${link}: it is a link to ${cwd}/${target}, whose folder`,
  );
  writeFileSync(at(target), docker('a'));
  await run();
  appendFileSync(at(target), docker('b'));
  renameSync(at(target), at(`${target}.1`));
  writeFileSync(at(target), docker('c'));
  const { stderr, records } = await run();
  expect(stderr).not.toContain('cannot read');
  expect(records.map(({ msg, logKey }) => `${msg} ${logKey}`)).toEqual(
    ['a', 'b', 'c'].map((msg) => `${msg} api.info.common`),
  );
});

test.each(['var/log/pods', 'var/log/pods/shop_web_1f'])(
  'the DaemonSet names %s if it leads nowhere',
  async (link) => {
    const { cwd, at, run } = host(configMap.data['topiclog.yaml']);
    symlinkSync(join(cwd, 'mnt/disk/pods'), at(link));
    expect((await run()).stderr).toContain(
      `cannot read ${cwd}/${link}: it is a link to ${cwd}/mnt/disk/pods`,
    );
  },
);

test("the Docker host's records have their container's id, and text is keyed by its name", async () => {
  const { at, run } = host(textOf(ROOT, 'config/examples/docker/topiclog.yaml'));
  const logOf = (id: string) => at(`var/lib/docker/containers/${id}/${id}-json.log`);
  writeFileSync(logOf('a1'), docker('ERROR a', { tag: 'web' }));
  writeFileSync(logOf('b2'), docker('{"service":"pay","msg":"b"}') + docker('c'));
  await run();
  appendFileSync(logOf('a1'), docker('d', { tag: 'web' }));
  renameSync(logOf('a1'), `${logOf('a1')}.1`);
  writeFileSync(logOf('a1'), docker('e', { tag: 'web' }));
  const { records } = await run();
  expect(records.map(({ msg, logKey, container }) => `${msg} ${logKey} ${container.id}`)).toEqual([
    'ERROR a web.error.common a1',
    'b pay.info.common b2',
    'c docker.info.common b2',
    'd web.info.common a1',
    'e web.info.common a1',
  ]);
});
