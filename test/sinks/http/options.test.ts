import { expect, test } from 'vitest';
import { httpSinkOptions } from '../../../sinks/http/options.js';
import { openHttpSink } from './open.js';

const url = 'http://127.0.0.1:9';
const manyLabels = Object.fromEntries(Array.from({ length: 13 }, (_, n) => [`label${n}`, 'x']));

test.each([
  [{ url: 'localhost:8080/SECRET' }, 'url', 'http://'],
  [{ url: 'https://ann:SECRET/x@host' }, 'url', 'percent-encoded'],
  [{ headers: { 'Bad Name': 'SECRET' } }, 'headers.Bad Name', 'no spaces'],
  [{ headers: { A: 'SECRET\nB: c' } }, 'headers.A', 'one line'],
  [{ headers: { 'Content-Length': 3 } }, 'headers.Content-Length', 'sets this header itself'],
  [{ headers: { a: 'SECRET', A: 'SECRET' } }, 'headers.A', 'twice'],
  [{ retry: { on: [200] } }, 'retry.on.0', '300 to 599'],
  [{ retry: { on: [409], reject: [409] } }, 'retry.reject', 'also in retry.on'],
  [{ timeout: 0 }, 'timeout', 'above zero'],
  [{ tls: { ca: 'ca.pem' } }, 'tls', 'https://'],
  [{ index: 'logs' }, 'index', 'elasticsearch and splunk'],
  [{ format: 'elasticsearch', index: 'Logs' }, 'index', 'lower case'],
  [{ format: 'elasticsearch', index: 'logs-{ system }' }, 'index', '{date}'],
  [{ labels: { env: 'prod' } }, 'labels', 'addFields'],
  [{ format: 'loki', labels: { 'k8s.pod': 'a' } }, 'labels.k8s.pod', 'letters, digits'],
  [{ format: 'loki', labels: manyLabels }, 'labels', '15'],
  [{ format: 'splunk', index: '{{ app }}' }, 'index', 'no placeholder'],
  [{ format: 'datadog', batch: { records: 1001 } }, 'batch.records', '1,000'],
])('%j is refused, without repeating a secret', (options, path, cause) => {
  const issues = httpSinkOptions.safeParse({ type: 'http', url, ...options }).error?.issues ?? [];
  expect(issues.map((issue) => issue.path.join('.'))).toEqual([path]);
  expect(issues[0].message).toContain(cause);
  expect(issues[0].message).not.toContain('SECRET');
});

test('a header loses the newline that a secret read from a file ends in', () => {
  expect(httpSinkOptions.parse({ type: 'http', url, headers: { A: 'token\n' } }).headers).toEqual({
    A: 'token',
  });
});

test("batch limits are the format's unless they are given", async () => {
  const limitsOf = async (options: object) => (await openHttpSink({ url, ...options })).sink.limits;
  expect(await limitsOf({})).toEqual({ records: 10_000, bytes: 1e6, waitMs: 100, concurrency: 1 });
  expect(await limitsOf({ format: 'datadog' })).toMatchObject({ records: 1000 });
  expect(await limitsOf({ batch: { records: 5, size: '1KiB', wait: '2s' } })).toMatchObject({
    records: 5,
    bytes: 1024,
    waitMs: 2000,
  });
});
