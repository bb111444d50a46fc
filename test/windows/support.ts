import { ndjson, scratch } from '../support/index.js';
import { openPipeline, SINK, testSink } from '../support/pipeline.js';

/** Years ago, so that no test depends on the clock unless it says so. */
export const T0 = Date.UTC(2020, 0, 1);
export const [SECOND, MINUTE, HOUR] = [1000, 60_000, 3_600_000];

export const configWith = (options: object, top: object = {}) => ({
  ...top,
  queues: { q: { bindings: ['#'], sinks: { out: SINK }, ...options } },
});

/** A pipeline whose one queue has these options. A sink and a folder may be passed on to the next. */
export async function openQueue(options: object, dir = scratch(), out = testSink()) {
  const opened = await openPipeline(dir, configWith(options), { 'q/out': out });
  const { pipeline, source } = opened;
  // biome-ignore lint/suspicious/noExplicitAny: a record is any JSON
  const delivered = async (): Promise<any[]> => {
    await pipeline.drain({});
    return out.records;
  };
  return {
    ...opened,
    dir,
    out,
    delivered,
    /** Takes records, or their lines. */
    write: (records: unknown[] | string, file?: string) =>
      source.accept(
        { bytes: Buffer.from(typeof records === 'string' ? records : ndjson(records)) },
        { file },
      ),
    /** What the sink has once the input has ended. */
    finish() {
      pipeline.sendSummaries();
      return delivered();
    },
  };
}

/** What the sink gets of these records. */
export async function through(options: object, records: unknown[] | string) {
  const queue = await openQueue(options);
  await queue.write(records);
  return queue.finish();
}

export const burst = (count: number, time: number, fields: object = {}, stepMs = 1) =>
  Array.from({ length: count }, (_, n) => ({ level: 50, time: time + n * stepMs, n, ...fields }));

export const valuesOf = (records: Record<string, unknown>[], name: string) =>
  records.map((each) => each[name]);
