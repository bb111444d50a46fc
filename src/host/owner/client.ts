// Requests to a spool, whether or not something is running on it.
import type { Config } from '../../config/schema.js';
import { planDeliveries } from '../../pipeline/plans.js';
import { collectStatus } from '../../pipeline/status.js';
import { Spool } from '../../spool/spool.js';
import { realDisk } from '../../support/disk.js';
import type { Reporter } from '../../support/reporter.js';
import { sleep } from '../../support/wait.js';
import { spoolInUse } from './acquire.js';
import { askOwner } from './control-client.js';
import { Owner } from './owner.js';
import { handleRequest, type RequestName, type Requests } from './requests.js';

/** An owner that is starting or stopping holds the lock without listening. */
const OWNER_TIMEOUT_MS = 10_000;

type Items<Name extends RequestName> = AsyncGenerator<Requests[Name]['item']>;

export class SpoolClient {
  constructor(
    private readonly config: Config,
    private readonly report: Reporter,
  ) {}

  /** The answers of the running owner, or undefined if there is none. */
  async askRunning<Name extends RequestName>(
    name: Name,
    args: Requests[Name]['args'],
  ): Promise<Items<Name> | undefined> {
    return (await askOwner(this.config.spool.dir, name, args)) as Items<Name> | undefined;
  }

  /** Asks the running owner, or owns the spool for as long as the request takes. */
  async *stream<Name extends RequestName>(name: Name, ...args: Requests[Name]['args']): Items<Name> {
    for (const deadline = Date.now() + OWNER_TIMEOUT_MS; Date.now() < deadline; await sleep(50)) {
      const answers = await this.askRunning(name, args);
      if (answers) return yield* answers;
      const owner = await Owner.tryTake(this.config, { role: 'command', report: this.report });
      if (!owner) continue;
      try {
        return yield* handleRequest(owner, name, args) as Items<Name>;
      } finally {
        await owner.close();
      }
    }
    throw spoolInUse(this.config.spool.dir);
  }

  /** With nothing running it reads the spool without its lock, and changes nothing. */
  async status(): Promise<Requests['status']['item']> {
    const answers = await this.askRunning('status', []);
    if (answers) return soleAnswer(answers);
    const { spool: options, sources, queues } = this.config;
    const spool = await Spool.inspect(options, realDisk, this.report, queues);
    return collectStatus({
      dir: options.dir,
      spool,
      plans: planDeliveries(this.config),
      sourceNames: Object.keys(sources),
    });
  }
}

/** For a request that has one answer. */
export async function soleAnswer<Item>(answers: AsyncIterable<Item>): Promise<Item> {
  for await (const item of answers) return item;
  throw new Error('the running topiclog gave no answer');
}
