// The objects that one stretch of records becomes: one for each prefix, all with the same name.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import type { Batch, SinkContext } from '../../src/sink.js';
import { formatCount } from '../../src/support/units.js';
import { encodeWord } from '../common/names.js';
import { subsetOf } from '../common/subset.js';
import { type Bucket, UploadError } from './bucket.js';
import { CONCURRENCY, MAX_PREFIXES } from './limits.js';
import { type Layout, Prefixes } from './prefixes.js';
import { Staging } from './staging.js';

/** Enough to make the same objects again. */
export interface Intent {
  name: string;
  /** The sequence number of the last record. */
  last: number;
  layout: Layout;
}

/** Names sort as their records do. The random part tells spools apart, even one and its copy. */
function nameFor(batch: Batch): string {
  const time = new Date(batch.acceptedAt(0)).toISOString().replace(/[:.]/g, '-');
  const first = String(batch.sequence(0)).padStart(12, '0');
  return `${time}-${first}-${randomBytes(8).toString('hex')}.ndjson.gz`;
}

/** Runs `task` on a few items at a time. After a failure it starts no more, and throws once the others have ended. */
async function inParallel<Item>(items: Item[], task: (item: Item) => Promise<void>): Promise<void> {
  const errors: unknown[] = [];
  let next = 0;
  async function work(): Promise<void> {
    while (next < items.length && errors.length === 0)
      await task(items[next++]).catch((error) => errors.push(error));
  }
  await Promise.all(Array.from({ length: CONCURRENCY }, work));
  if (errors.length > 0) throw errors[0];
}

export class Upload {
  /** With `earlier`, the records are those of that intent, and its objects are made again. */
  static async stage(
    batches: AsyncIterable<Batch> | Iterable<Batch>,
    layout: Layout,
    { id, disk, spoolDir, report }: SinkContext,
    earlier?: Intent,
  ): Promise<Upload> {
    const intent = { name: '', last: -1, layout, ...earlier };
    const prefixes = new Prefixes(intent.layout);
    const staging = await Staging.open(disk, join(spoolDir, `${encodeWord(id)}.upload`));
    try {
      for await (const batch of batches) {
        intent.name ||= nameFor(batch);
        intent.last = Math.max(intent.last, batch.sequence(batch.count - 1));
        await inParallel([...prefixes.group(batch)], ([prefix, indexes]) =>
          staging.objectAt(prefix).add(subsetOf(batch, indexes).bytes),
        );
      }
    } catch (error) {
      await staging.file.close();
      throw error;
    }
    if (prefixes.overflowed) {
      const message = `${id}: the prefix took over ${formatCount(MAX_PREFIXES, 'value')} at once; the rest went to _other`;
      report.sparingly(`prefixes ${id}`, message);
    }
    return new Upload(intent, staging, earlier !== undefined);
  }

  private constructor(
    readonly intent: Intent,
    private readonly staging: Staging,
    /** Whether some of its objects may be in the bucket. */
    public mayBeStored: boolean,
  ) {}

  /** Sends the objects that are not stored yet. The largest goes first and alone, as the likeliest to be refused. */
  async send(bucket: Bucket, signal: AbortSignal, progressed: () => void): Promise<void> {
    const { objects } = this.staging;
    const bySize = [...objects].sort(([, a], [, b]) => b.length - a.length);
    for (const some of [bySize.slice(0, 1), bySize.slice(1)]) {
      await inParallel(some, async ([prefix, object]) => {
        await bucket.put(prefix + this.intent.name, object, signal, progressed).catch((error) => {
          this.mayBeStored ||= error instanceof UploadError && error.mayBeStored;
          throw error;
        });
        this.mayBeStored = true;
        objects.delete(prefix);
      });
    }
  }

  close(): Promise<void> {
    return this.staging.file.close();
  }
}
