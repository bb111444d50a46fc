// A real S3 server, SeaweedFS, on loopback and in a scratch folder. `weed` must be on PATH.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { devNull, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gunzipSync } from 'node:zlib';
import { paginateListObjectsV2, S3 } from '@aws-sdk/client-s3';
import { freePort } from '../support/port.js';

const ADMIN = { accessKeyId: 'admin', secretAccessKey: 'the-secret-of-admin' };
/** It may write, and nothing else. */
const WRITER = { accessKeyId: 'writer', secretAccessKey: 'the-secret-of-writer' };

/** With these the SDK reads none of this machine's files, and asks no other address for credentials. */
export const AWS_ENV = {
  AWS_ACCESS_KEY_ID: WRITER.accessKeyId,
  AWS_SECRET_ACCESS_KEY: WRITER.secretAccessKey,
  AWS_SESSION_TOKEN: '',
  AWS_PROFILE: '',
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
};

/** 127.0.0.1 as /proc/net writes it. */
export const LOOPBACK = '0100007F';

/** The local address of each TCP listener and UDP socket of a process. */
export function listenersOf(pid: number) {
  const sockets = readdirSync(`/proc/${pid}/fd`).map((fd) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${fd}`);
    } catch {
      return 'closed meanwhile';
    }
  });
  return ['tcp', 'tcp6', 'udp', 'udp6'].flatMap((table) =>
    readFileSync(`/proc/${pid}/net/${table}`, 'utf8')
      .split('\n')
      .map((line) => line.trim().split(/\s+/))
      .filter((row) => sockets.includes(`socket:[${row[9]}]`) && (row[3] === '0A' || table.startsWith('udp')))
      .map((row) => row[1].split(':')[0]),
  );
}

export async function startSeaweedFs() {
  const dir = mkdtempSync(join(tmpdir(), 'topiclog-seaweedfs-'));
  const identities = [
    { keys: ADMIN, actions: ['Admin', 'Read', 'List', 'Write'] },
    { keys: WRITER, actions: ['Write'] },
  ].map(({ keys, actions }) => ({
    name: keys.accessKeyId,
    credentials: [{ accessKey: keys.accessKeyId, secretKey: keys.secretAccessKey }],
    actions,
  }));
  writeFileSync(join(dir, 's3.json'), JSON.stringify({ identities }));
  const ports: Record<string, number> = {};
  for (const part of ['master', 'volume', 'filer', 's3'])
    for (const name of [`${part}.port`, `${part}.port.grpc`]) ports[name] = await freePort();
  const flags = {
    ...ports,
    dir,
    s3: true,
    's3.config': 's3.json',
    ip: '127.0.0.1',
    'ip.bind': '127.0.0.1',
    's3.ip.bind': '127.0.0.1',
    's3.port.iceberg': 0,
    'master.telemetry': false,
    'master.volumeSizeLimitMB': 1000,
    'volume.max': 1000,
    'volume.minFreeSpace': 0,
    'filer.localSocket': join(dir, 'filer.sock'),
    's3.localSocket': join(dir, 's3.sock'),
  };
  const args = Object.entries(flags).map(([name, value]) => `-${name}=${value}`);
  const server = spawn('weed', ['server', ...args], { cwd: dir, env: { PATH: process.env.PATH, HOME: dir } });
  await once(server, 'spawn').catch((cause) => {
    throw new Error('weed is not on PATH; conda-forge has it as seaweedfs', { cause });
  });
  let output = '';
  for (const stream of [server.stdout, server.stderr]) {
    stream.on('data', (text) => {
      output = (output + text).slice(-20_000);
    });
  }
  const closed = once(server, 'close');
  const endpoint = `http://127.0.0.1:${ports['s3.port']}`;
  Object.assign(process.env, AWS_ENV);
  const client = new S3({ endpoint, region: 'us-east-1', forcePathStyle: true, credentials: ADMIN });
  const stop = async () => {
    client.destroy();
    server.kill('SIGKILL');
    await closed;
    rmSync(dir, { recursive: true, force: true });
  };
  // It answers some seconds before it can store anything.
  const stores = () =>
    client
      .putObject({ Bucket: 'first', Key: 'object', Body: Buffer.alloc(100_000) })
      .then(Boolean, () => false);
  const deadline = Date.now() + 120_000;
  while (!(await stores())) {
    if (server.exitCode === null && Date.now() < deadline) await sleep(200);
    else {
      await stop();
      throw new Error(`SeaweedFS did not start:\n${output}`);
    }
  }

  /** In the order of their keys. */
  async function keysIn(Bucket: string, Prefix = '') {
    const keys: string[] = [];
    for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix }))
      keys.push(...Contents.map(({ Key }) => Key as string));
    return keys.sort();
  }
  async function download(Bucket: string, Key: string) {
    const { Body } = await client.getObject({ Bucket, Key });
    return Buffer.from((await Body?.transformToByteArray()) ?? []);
  }
  async function objectsIn(bucket: string, prefix?: string) {
    const objects = [];
    for (const key of await keysIn(bucket, prefix))
      objects.push({ key, text: gunzipSync(await download(bucket, key)).toString() });
    return objects;
  }
  return { endpoint, client, pid: server.pid as number, keysIn, download, objectsIn, stop };
}
