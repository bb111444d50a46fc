// One seed's run of the real spool, delivery and disk sink: a storm of crashes and faults, then calm,
// in which everything must drain unaided, then a last loss of power and the reckoning.
import assert from 'node:assert/strict';
import { basename, dirname } from 'node:path/posix';
import createDiskSink from '../../sinks/disk/index.js';
import type { Config } from '../../src/config/schema.js';
import type { DeadLetter } from '../../src/pipeline/backlogs.js';
import { Pipeline } from '../../src/pipeline/pipeline.js';
import { keyingOptions } from '../../src/record/options.js';
import type { Source, SourceContext } from '../../src/sources/source.js';
import { loadRetention } from '../../src/spool/spool.js';
import { Reporter } from '../../src/support/reporter.js';
import { sleep } from '../../src/support/wait.js';
import { Clock } from './clock.js';
import { FakeDisk, NO_FAULTS } from './fake-disk.js';
import { checkCheckpoints, checkCounts, checkDamage, checkOutputs } from './promises.js';
import { Random } from './random.js';
import { Remote } from './remote.js';
import { RetentionChecks } from './retention.js';
import { checkpointsAfter, makeScenario, PLAIN_PATH, type Scenario, withRetention } from './scenario.js';
import { File } from './storage.js';

const DAY_MS = 86_400_000;
const MAX_LIVES = 10;
/** Simulated time in which a calm pipeline must do what it was asked. */
const PATIENCE_MS = 120_000;
const KEYING = keyingOptions.parse({});

const ignore = () => {};
const isDiskFault = (error: NodeJS.ErrnoException) => ['EIO', 'ENOSPC'].includes(error.code ?? '');

await loadRetention();

export class Simulation {
  readonly disk: FakeDisk;
  /** The pipeline's messages and the simulation's events, in order. */
  readonly story: string[] = [];
  readonly #random: Random;
  readonly #clock = new Clock(Date.UTC(2030, 0, 1) - 1500);
  readonly #scenario: Scenario;
  readonly #remote: Remote;
  readonly #retention: RetentionChecks;
  /** What a reader of retained records found wrong, while a life went on. */
  #readerFault: unknown;
  /** How many records the source has been told are safe. */
  #acknowledged = 0;

  constructor(seed: number) {
    this.#random = new Random(seed);
    this.#scenario = withRetention(makeScenario(this.#random), seed);
    this.#remote = new Remote(this.#random, this.#scenario.records);
    this.disk = new FakeDisk(this.#clock, this.#random);
    this.#retention = new RetentionChecks(this.#scenario, this.disk, this.#random);
  }

  /** Rejects if a promise was broken. */
  run() {
    return this.#clock.rule(
      () => this.#random.next(),
      async () => {
        if (this.#scenario.damage) return this.#sufferDamage();
        for (let lives = this.#random.between(1, MAX_LIVES); lives > 0; lives--) await this.#stormyLife();
        await this.#calmLife();
        await this.#reckon();
      },
    );
  }

  #note(event: string) {
    this.story.push(`${this.#clock.now.toFixed(1)} ${event}`);
  }

  /** Lets time pass until `work` is done, and fails if it is not. */
  async #finish<T>(what: string, work: Promise<T>) {
    let settled = false;
    const settle = () => {
      settled = true;
    };
    work.then(settle, settle);
    assert(await this.#clock.runUntil(() => settled, PATIENCE_MS), `it did not ${what}`);
    return work;
  }

  #open(deliver = true) {
    return Pipeline.open(this.#scenario.config, {
      deliver,
      disk: this.disk,
      report: new Reporter((line) => this.#note(line.trimEnd())),
      openSink: async (options, context) =>
        options.type === 'disk' ? createDiskSink(options, context) : this.#remote.sink(context.id),
    });
  }

  /** Checks what the spool has recovered, then feeds it on from its checkpoint, as the file source does. */
  #resume(pipeline: Pipeline, quota = Infinity) {
    const status = pipeline.status();
    return pipeline.sources.attach('log', KEYING, async (context): Promise<Source> => {
      const position = (context.checkpoints.get('position') as number | undefined) ?? 0;
      this.#note(`resumes at record ${position}`);
      assert(
        position >= this.#acknowledged,
        `only ${position} of ${this.#acknowledged} accepted records are there`,
      );
      checkCounts(this.#scenario, position, status);
      this.#retention.checkCounts(position, status);
      checkCheckpoints(this.#scenario, position, context.checkpoints);
      this.#acknowledged = position;
      const stopping = new AbortController();
      const feeding = this.#feed(context, position, quota, stopping.signal);
      return {
        stop() {
          stopping.abort();
          return feeding;
        },
      };
    });
  }

  async #feed(context: SourceContext, position: number, quota: number, signal: AbortSignal) {
    const random = this.#random;
    const records = this.#scenario.records.slice(0, position + quota);
    while (position < records.length) {
      await sleep(random.between(1, random.chance(0.1) ? 600 : 10), signal);
      await context.ready();
      if (signal.aborted) return;
      const chosen = records.slice(position, position + random.between(1, 12));
      const end = position + chosen.length;
      const bytes = Buffer.from(chosen.map(({ line }) => `${line}\n`).join(''));
      const checkpoints = checkpointsAfter(this.#scenario, position, end);
      for (const { n } of chosen) this.#retention.sentAt[n] = Date.now();
      context.accept({ bytes }, { checkpoints }).then(() => {
        for (const { n } of chosen) this.#retention.acknowledgedAt[n] = Date.now();
        this.#acknowledged = end;
      }, ignore);
      bytes.fill(0);
      position = end;
    }
  }

  async #stormyLife() {
    const { disk } = this;
    const random = this.#random;
    disk.faults = this.#scenario.faults;
    disk.free = random.chance(0.1) ? random.between(0, 3000) : Infinity;
    let ended = false;
    let broken: unknown;
    const live = async (pipeline: Pipeline) => {
      // Some records are left for later lives.
      await this.#resume(pipeline, random.between(5, 50));
      for (let events = random.between(0, 4); events > 0; events--) {
        await sleep(random.between(1, 500));
        this.#disturb(pipeline);
      }
      await sleep(random.between(1, 500));
      if (random.chance(0.7)) return;
      this.#note('stops');
      await pipeline.close().catch(ignore);
    };
    // A start or a stop may fail on a failing disk. The process then ends, as in a kill.
    this.#open()
      .then(live, (error) => {
        if (!isDiskFault(error)) throw error;
      })
      .catch((error) => {
        broken = error;
      })
      .finally(() => {
        ended = true;
      });
    assert(await this.#clock.runUntil(() => ended || disk.crashed, PATIENCE_MS), 'it hung');
    if (broken ?? this.#readerFault) throw broken ?? this.#readerFault;
    this.#restart(random.chance(0.35) ? 'kill' : 'power loss');
    this.#clock.now += random.chance(0.1) ? DAY_MS : random.between(0, 500);
    if (random.chance(0.6)) this.#meddle(this.#scenario.meddling);
  }

  #restart(how: 'kill' | 'power loss') {
    this.#note(how);
    this.disk.restart(how);
  }

  #disturb(pipeline: Pipeline) {
    const random = this.#random;
    const events = {
      'fills the disk': () => Object.assign(this.disk, { free: random.between(0, 1000) }),
      'frees the disk': () => Object.assign(this.disk, { free: Infinity }),
      'replays dead letters': () => pipeline.backlogs.replayDead().catch(ignore),
      'reloads with every sink changed': () => {
        const config: Config = { ...pipeline.config, levels: { changed: random.between(1, 9) } };
        return pipeline.reload(config, {});
      },
      meddles: () => this.#meddle(this.#scenario.meddling === 'move' ? 'move' : 'none'),
    };
    const [name, happen] = random.pick(Object.entries(events));
    this.#note(name);
    happen();
    if (this.#scenario.retains) this.#useRetained(pipeline);
  }

  #useRetained({ backlogs, config }: Pipeline) {
    const acknowledged = this.#acknowledged;
    if (this.#random.chance(0.1)) {
      this.#note('purges what is retained');
      const queues = Object.keys(config.queues).filter((queue) => config.queues[queue].retain);
      Promise.all(queues.map((queue) => backlogs.purge(`retained:${queue}`))).then(() => {
        this.#retention.purgedBelow = Math.max(this.#retention.purgedBelow, acknowledged);
      }, ignore);
    }
    this.#note('reads what is retained');
    this.#retention.checkLiveReader(acknowledged).catch((error) => {
      if (!isDiskFault(error)) this.#readerFault = error;
    });
  }

  #meddle(how: Scenario['meddling']) {
    const file = this.disk.find(PLAIN_PATH);
    if (how === 'none' || !(file instanceof File)) return;
    this.#note(`an outside tool does its ${how}`);
    if (how === 'move') {
      const moved = `file.${Date.now()}-${this.story.length.toString().padStart(4, '0')}.log`;
      this.disk.folder(dirname(PLAIN_PATH)).change([basename(PLAIN_PATH), undefined], [moved, file]);
    } else {
      file.write(Buffer.from(this.#random.pick(['a note\n', 'half a note'])), file.cached.size);
    }
  }

  async #allAccepted() {
    while (this.#acknowledged < this.#scenario.records.length) await sleep(100);
  }

  async #sufferDamage() {
    const mark = 'DAMAGE';
    const filling = await this.#finish('start', this.#open(false));
    await this.#finish(
      'fill',
      this.#resume(filling).then(() => this.#allAccepted()),
    );
    await this.#finish('stop', filling.close());
    const [, segment] = this.disk.filesIn('/data/spool/segments')[0];
    segment.write(Buffer.from(mark), segment.cached.view().indexOf('"msg"'));
    const draining = await this.#finish('start', this.#open());
    await this.#finish('drain', draining.drain({}));
    await this.#finish('stop', draining.close());
    this.#restart('power loss');
    const pipeline = await this.#finish('start', this.#open(false));
    checkDamage(this.#scenario, this.disk, pipeline.status(), mark);
  }

  async #calmLife() {
    const { config } = this.#scenario;
    const remote = this.#remote;
    this.#note('calm');
    this.disk.faults = NO_FAULTS;
    this.disk.free = Infinity;
    const pipeline = await this.#finish('start', this.#open());
    await this.#finish('resume', this.#resume(pipeline));
    const drained = (healthyOnly: boolean) => this.#allAccepted().then(() => pipeline.drain({ healthyOnly }));
    // The remote queue's key is rare, so with compaction its backlog cannot fill a spool of this size.
    if (remote.health === 'dead' && !config.queues.lossy && config.spool.maxSize >= 16_000) {
      await this.#finish('go on beside a dead sink', drained(true));
      assert.equal(pipeline.status().sinks['plain/file'].backlog, 0, 'a dead sink held back a healthy one');
    }
    remote.health = 'well';
    // Dead letters count toward the spool's size, and could fill the smallest.
    if (config.spool.maxSize < 16_000 || this.#random.chance(0.5)) {
      remote.cured = true;
      await this.#finish('wait', sleep(1000));
      await this.#finish('replay', pipeline.backlogs.replayDead());
    }
    await this.#finish('drain', drained(false));
    await this.#finish('stop', pipeline.close());
  }

  /** After a clean stop, either state file can be spared, wherever in its base or deltas the damage is. */
  #damageState() {
    const [path, file] = this.#random.pick(
      this.disk.filesIn('/data/spool').filter(([path]) => path.includes('state.')),
    );
    const offset = this.#random.between(0, file.cached.view().lastIndexOf('\n'));
    this.#note(`byte ${offset} of ${path} is damaged`);
    file.write(Buffer.from('DAMAGE'), offset);
  }

  async #reckon() {
    this.#restart('power loss');
    if (this.#random.chance(0.3)) this.#damageState();
    if (this.#scenario.retains) await this.#finish('read what is retained', this.#retention.checkAtRest());
    const pipeline = await this.#finish('start', this.#open(false));
    const dead: DeadLetter[] = [];
    const list = async () => {
      for await (const letters of pipeline.backlogs.deadLetters()) dead.push(...letters);
    };
    await this.#finish('list dead letters', list());
    const status = pipeline.status();
    checkCounts(this.#scenario, this.#scenario.records.length, status);
    this.#retention.checkCounts(this.#scenario.records.length, status);
    checkOutputs(this.#scenario, { disk: this.disk, remote: this.#remote, status, dead });
  }
}
