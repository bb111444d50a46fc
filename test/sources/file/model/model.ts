// One seed: a logger, its neighbours and a file source take random steps, and the source's promises are checked.
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import picomatch from 'picomatch';
import { Random } from '../../../simulation/random.js';
import { Harness } from '../harness.js';
import { type LogFile, Logger } from './logger.js';
import { SCHEMES } from './schemes.js';

const HOUR_MS = 3_600_000;
const NEIGHBOURS = ['app2.log', 'app9.log', 'app-2.log', 'app-error.log', 'app.log.lock', 'other.log.1'];
/** How long a follower may take. Only a failing seed waits it out. */
const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 20_000);

export class Model {
  readonly story: string[] = [];
  readonly #random: Random;
  readonly #root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'topiclog-')));
  readonly #logger: Logger;
  readonly #source: Harness;
  readonly #isMatched: (path: string) => boolean;
  /** The files that were rotated before the first start, and that `paths` does not match. */
  readonly #archives = new Set<LogFile>();
  /** The lines that were not read, where the source has said that it may have missed some. */
  readonly #excused = new Set<number>();
  /** What the log's file was at the last look, if it had lines that were read. */
  #anchor: LogFile | undefined;
  /** The files from this one on may have had lines that the last look did not see. */
  #unfinishedFrom = 1;
  #gaps = 0;
  #mayAlarm = false;
  #mustAlarm = false;
  #stop: (() => Promise<void>) | undefined;

  constructor(seed: number) {
    const random = new Random(seed);
    const name = random.pick(Object.keys(SCHEMES));
    const scheme = SCHEMES[name];
    const glob = random.pick(scheme.paths);
    const habits = {
      compression: random.pick(scheme.compression),
      copies: Boolean(scheme.mayCopy) && random.chance(0.4),
      keep: random.pick([2, 5, 5, 7, 7]),
      banner: random.chance(0.15) ? `{"banner":"${'='.repeat(random.pick([20, 5000]))}"}\n` : '',
    };
    this.#random = random;
    this.#logger = new Logger(join(this.#root, 'project'), scheme, habits);
    this.#source = new Harness(this.#logger.dir, { paths: [glob] });
    this.#isMatched = picomatch(glob);
    this.story.push(`${name}, ${glob}, ${JSON.stringify({ ...habits, banner: habits.banner.length })}`);
  }

  async run() {
    const { now } = Date;
    Date.now = () => now() + this.#logger.clockOffsetMs;
    try {
      await this.#steps();
    } finally {
      await this.#stop?.();
      Date.now = now;
      this.story.push(...this.#source.messages.splice(0));
      fs.rmSync(this.#root, { recursive: true });
    }
  }

  async #steps() {
    const random = this.#random;
    const logger = this.#logger;
    fs.mkdirSync(logger.pathOf(''), { recursive: true });
    const isLate = random.chance(0.25);
    if (isLate) await this.#look();
    logger.start();
    for (let n = random.between(0, 3); n > 0; n--) {
      this.#write();
      this.#rotate();
    }
    for (const file of isLate ? [] : logger.files.slice(0, -1)) {
      if (!this.#isMatched(`logs/${file.name}`)) this.#archives.add(file);
    }
    if (random.chance(0.7)) this.#write();
    if (random.chance(0.5)) this.#writeNeighbour();
    await this.#look();

    for (let rounds = random.between(2, 5); rounds > 0; rounds--) {
      if (!this.#stop && random.chance(0.15)) await this.#disturb();
      for (let steps = random.between(1, 7); steps > 0; steps--) this.#step();
      if (this.#stop) this.#write();
      await this.#look();
      if (this.#stop || random.chance(0.15)) await this.#startOrStop();
    }
    if (this.#stop) await this.#startOrStop();
    this.#unlockAll();
    await this.#look();
  }

  #step() {
    const roll = this.#random.next();
    if (roll < 0.35) this.#write();
    else if (roll < 0.75) {
      if (this.#random.chance(0.9)) this.#write();
      this.#rotate();
    } else if (roll < 0.85) this.#writeNeighbour();
    else if (roll < 0.92) {
      this.#logger.clockOffsetMs = this.#random.pick([-720, -1, 0, 1, 720]) * HOUR_MS;
      this.story.push(`the clock is off by ${this.#logger.clockOffsetMs / HOUR_MS} h`);
    } else if (roll < 0.96) {
      this.#logger.setLocked(this.#logger.live, true);
      this.story.push('the log becomes unreadable');
    } else this.#unlockAll();
  }

  #write() {
    const { live } = this.#logger;
    this.#logger.write(this.#random.between(1, 20), this.#random.pick([0, 100, 400]));
    this.story.push(`file ${live.serial} holds ${live.numbers[0]} to ${live.numbers.at(-1)}`);
  }

  #rotate() {
    this.#logger.rotate();
    const names = this.#logger.files.flatMap(({ name, serial }) => (name ? `${serial}=${name}` : []));
    this.story.push(`rotated: ${names.join(' ')}`);
  }

  #unlockAll() {
    for (const file of this.#logger.files) if (file.isLocked) this.#logger.setLocked(file, false);
    this.story.push('all is readable');
  }

  /** Another program writes beside the log, under a name that neither `paths` nor the logger has a claim to. */
  #writeNeighbour() {
    const { scheme } = this.#logger;
    const name = join(dirname(scheme.live), this.#random.pick(NEIGHBOURS));
    const isLoggers = Array.from({ length: 60 }, (_, n) => scheme.rotated(n, Math.min(n, 8))).includes(name);
    if (isLoggers || this.#isMatched(`logs/${name}`)) return;
    const path = this.#logger.pathOf(name);
    if (this.#random.chance(0.3)) fs.rmSync(path, { force: true });
    fs.appendFileSync(path, `{"neighbour":${this.story.length}}\n`);
    this.story.push(`a neighbour writes ${name}`);
  }

  /** While the source is stopped, the project is moved, or its folder of logs is mounted late. */
  async #disturb() {
    const logger = this.#logger;
    if (this.#random.chance(0.5)) {
      fs.renameSync(logger.dir, `${logger.dir}+`);
      logger.dir += '+';
      this.#source.dir = logger.dir;
      this.story.push('the project is moved');
      return;
    }
    const [logs, away] = [logger.pathOf(''), join(this.#root, 'away')];
    fs.renameSync(logs, away);
    if (this.#random.chance(0.5)) fs.mkdirSync(logs);
    await this.#source.once();
    fs.renameSync(away, logs);
    this.story.push('a run finds no logs');
  }

  async #startOrStop() {
    const stop = this.#stop;
    this.story.push(stop ? 'stop' : 'follow');
    this.#stop = stop ? undefined : (await this.#source.start()).stop;
    await stop?.();
  }

  /** Lets the source catch up, and checks what it has given. */
  async #look() {
    const source = this.#source;
    this.story.push('look');
    if (!this.#stop) await source.once();
    else {
      const giveUpAt = performance.now() + PATIENCE_MS;
      while (this.#missing().length > 0 && !this.#mayHaveAsked() && performance.now() < giveUpAt)
        await new Promise((resolve) => setTimeout(resolve, 2));
      // The rest is judged after a stop, when no scan is under way.
      await this.#startOrStop();
      if (this.#missing().length > 0 && !this.#mayHaveAsked()) throw new Error('the follower fell behind');
      await source.once();
    }
    this.story.push(...source.messages.splice(0));
    this.#check();
  }

  /** The lines in readable files that have not arrived. */
  #missing() {
    const arrived = new Set(this.#source.numbers);
    return this.#logger.files
      .filter((file) => file.name && !file.isLocked && !this.#archives.has(file))
      .flatMap(({ numbers }) => numbers.filter((n) => !arrived.has(n) && !this.#excused.has(n)));
  }

  /** Whether a gap was counted where nothing tied the rotated files to the log. */
  #mayHaveAsked() {
    const isUntied = !this.#anchor?.name || this.#logger.files.some(({ wasLocked }) => wasLocked);
    return Boolean(this.#logger.scheme.isAmbiguous) && isUntied && this.#source.gaps > this.#gaps;
  }

  #check() {
    const source = this.#source;
    const { files, live } = this.#logger;
    const numbers = source.numbers.filter((n) => n !== undefined);
    const arrived = new Set(numbers);
    if (source.lines.some((line) => line.includes('neighbour')))
      throw new Error("a neighbour's line arrived");
    if ([...this.#archives].some((file) => arrived.has(file.numbers[0])))
      throw new Error('an archive was read');
    if (arrived.size < numbers.length) throw new Error('a line arrived twice');

    const missing = this.#missing();
    if (missing.length > 0 && !this.#mayHaveAsked()) throw new Error(`line ${missing[0]} did not arrive`);
    for (const n of missing) this.#excused.add(n);

    // The lines of a file that could not be read come when it can be.
    const late = new Set([
      ...this.#excused,
      ...files.flatMap((file) => (file.wasLocked ? file.numbers : [])),
    ]);
    const inTurn = numbers.filter((n) => !late.has(n));
    const early = inTurn.find((n, i) => n > inTurn[i + 1]);
    if (early !== undefined) throw new Error(`line ${early} arrived out of order`);

    const isUnread = (file: LogFile) =>
      !this.#archives.has(file) && file.numbers.some((n) => !arrived.has(n));
    const deleted = files.filter((file) => !file.name);
    // A log that had no lines at the last look is tied to its past only by the file before it.
    const isEarlier = ({ serial, numbers }: LogFile) => serial < this.#unfinishedFrom && numbers.length > 0;
    const lastKnown = this.#anchor?.serial ?? files.findLast(isEarlier)?.serial ?? 0;
    const hadLocks = files.some(({ wasLocked }) => wasLocked);
    this.#mayAlarm ||= deleted.some((file) => file.serial >= lastKnown || file.wasLocked);
    if (source.gaps > this.#gaps && !this.#mayAlarm && !this.#mayHaveAsked())
      throw new Error('a false alarm');
    this.#mustAlarm ||=
      Boolean(this.#anchor) && deleted.some((file) => file.serial >= lastKnown && isUnread(file));
    this.#mustAlarm &&= source.gaps === this.#gaps;
    // While a file cannot be read, it may be the one that is missed.
    if (this.#mustAlarm && !files.some(({ name, isLocked }) => name && isLocked))
      throw new Error('a gap was not counted');
    this.#mayAlarm &&= hadLocks;

    this.#gaps = source.gaps;
    this.#anchor = live?.numbers.some((n) => arrived.has(n)) ? live : undefined;
    this.#unfinishedFrom = live?.serial ?? 1;
  }
}
