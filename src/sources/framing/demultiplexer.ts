// A container's stdout and stderr are interleaved in one file, so each has its own assembler. A checkpoint stands
// at the earliest line that any of them holds, and the others note how much to skip from there.
import { containerOf, isContainer, layersOf } from '../../ingest/decode/format.js';
import { POSTGRES_START } from '../../ingest/decode/pattern/presets.js';
import type { FramingOptions, MultilineOptions } from '../options.js';
import { Assembler, type AssemblerState } from './assembler.js';
import { type ByteText, isBlank, toBytes, toByteText, withoutBom, withoutCr } from './byte-text.js';
import { CONTAINER_FORMATS, type ContainerLine } from './container.js';
import { isDue, type Line } from './line.js';
import type { Joiner, MultilineRecord } from './multiline-record.js';
import type { Output } from './output.js';
import { StartMatcher } from './start-matcher.js';
import { TraceJoiner } from './trace-joiner.js';

/** `plain` takes every line that is not a container runtime's. */
const NAMES = ['plain', 'stdout', 'stderr'] as const;
type Name = (typeof NAMES)[number];

export type DemultiplexerState = Partial<Record<Name, AssemblerState>>;

/** PostgreSQL prints no stack traces, but has further lines of its own. Only an expression replaces that joining. */
function multilineOf({ format, multiline }: FramingOptions): MultilineOptions | undefined {
  const isPostgres = layersOf(format).find((layer) => !isContainer(layer)) === 'postgres';
  const hasExpression = multiline && multiline.start !== 'stacktrace';
  return isPostgres && !hasExpression ? { timeout: 1000, ...multiline, start: POSTGRES_START } : multiline;
}

/** Unwraps each line by the source's format, and hands it to its stream's assembler. */
export class Demultiplexer {
  /** Otherwise plain lines may pass it by. */
  readonly visitsEveryLine: boolean;
  readonly #unwrap: ((line: ByteText) => ContainerLine | undefined) | undefined;
  readonly #byName: Record<Name, Assembler>;
  readonly #all: Assembler[];
  readonly #matcher: StartMatcher | undefined;
  /** The latest line's time, down to the second. */
  #second = 'none';
  #secondEndsMs = 0;

  constructor(
    options: FramingOptions,
    private readonly output: Output,
    position: number,
    state: DemultiplexerState = {},
  ) {
    const multiline = multilineOf(options);
    const container = containerOf(options.format);
    const hasExpression = multiline && multiline.start !== 'stacktrace';
    this.#matcher = hasExpression
      ? new StartMatcher(multiline, () => output.advise('slowMultiline'))
      : undefined;
    this.visitsEveryLine = Boolean(container ?? multiline);
    const joinerOf = (record: MultilineRecord): Joiner =>
      this.#matcher?.joinerOf(record) ?? new TraceJoiner(record);
    this.#unwrap = container && CONTAINER_FORMATS[container];
    const create = (name: Name): Assembler =>
      new Assembler({ ...options, multiline }, output, multiline && joinerOf, position, state[name]);
    this.#byName = { plain: create('plain'), stdout: create('stdout'), stderr: create('stderr') };
    this.#all = Object.values(this.#byName);
  }

  /** Where the earliest held line starts; Infinity if none is held. */
  get start(): number {
    return Math.min(...this.#all.map(({ first }) => first?.position ?? Infinity));
  }

  /** What a new demultiplexer at the checkpoint must know, when lines have been added up to `position`. */
  stateAt(position: number): DemultiplexerState | undefined {
    if (!this.#unwrap) return undefined;
    const checkpoint = Math.min(this.start, position);
    const states = NAMES.map((name) => [name, this.#byName[name].stateAt(checkpoint, position)]);
    return states.some(([, state]) => state) ? Object.fromEntries(states) : undefined;
  }

  add(line: ByteText, position: number): void {
    const text = withoutCr(withoutBom(line));
    const unwrapped = this.#unwrap?.(text);
    if (unwrapped) {
      const { container } = unwrapped;
      const assembler = this.#byName[container.stream];
      if (!container.time.startsWith(this.#second)) this.#passTime(container.time, assembler);
      assembler.heardAtMs = this.#secondEndsMs;
      assembler.add({ text: unwrapped.text, position, container }, unwrapped.partial);
    } else if (!this.#unwrap) this.#byName.plain.add({ text, position });
    else if (!isBlank(text)) {
      this.output.advise('foreignLine');
      this.addAlone({ text, position });
    }
  }

  /** A line that is joined to no other: not in the source's format, or not in its encoding. */
  addAlone(line: Line): void {
    const { plain } = this.#byName;
    plain.flush();
    plain.add(line);
    plain.flush();
  }

  /** Whether a last line that lacks its newline is to be taken after `idleMs`. */
  isDue(line: ByteText, idleMs: number): boolean {
    const text = withoutBom(line);
    const unwrapped = this.#unwrap === CONTAINER_FORMATS.cri ? this.#unwrap(text) : undefined;
    return this.#byName.plain.isClosedBy(text) || isDue(unwrapped?.text ?? text, idleMs);
  }

  each(act: (assembler: Assembler) => void): void {
    this.#all.forEach(act);
    this.settle();
  }

  /** Passes on what the lines added so far have finished. */
  settle(): void {
    this.#matcher?.run();
  }

  /** While one stream is busy the file is never idle, so the other's wait is told by the runtime's clock. */
  #passTime(time: string, busy: Assembler): void {
    // A slice would keep the whole chunk in memory, for as long as the file is idle.
    this.#second = toByteText(toBytes(time.slice(0, 'yyyy-mm-ddThh:mm:ss'.length)));
    const nowMs = Date.parse(`${this.#second}Z`);
    this.#secondEndsMs = nowMs + 1000;
    for (const assembler of this.#all)
      if (assembler !== busy && nowMs >= assembler.heardAtMs) assembler.idle(nowMs - assembler.heardAtMs);
  }
}
