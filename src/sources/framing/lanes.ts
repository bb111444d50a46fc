import type { FramingOptions } from '../options.js';
import { type ByteText, isBlank, toBytes, toByteText, withoutBom, withoutCr } from './byte-text.js';
import { CONTAINER_FORMATS, type Entry } from './container.js';
import { isDue } from './json.js';
import { Lane, type LaneState } from './lane.js';
import type { Line } from './line.js';
import { StartMatcher } from './multiline-joiner.js';
import type { Output } from './output.js';

/** `plain` takes every line that is not a container runtime's. */
const NAMES = ['plain', 'stdout', 'stderr'] as const;
type Name = (typeof NAMES)[number];

export type LanesState = Partial<Record<Name, LaneState>>;

/** Unwraps each line by the source's format, and deals it to its lane. */
export class Lanes {
  readonly #output: Output;
  readonly #unwrap: ((line: ByteText) => Entry | undefined) | undefined;
  readonly #byName: Record<Name, Lane>;
  readonly #all: Lane[];
  readonly #matcher: StartMatcher | undefined;
  /** The latest entry's time, down to the second. */
  #second = 'none';
  #secondEndsMs = 0;

  constructor(options: FramingOptions, output: Output, position: number, state: LanesState = {}) {
    const { format, multiline } = options;
    this.#matcher = multiline && new StartMatcher(multiline, () => output.advise('slowMultiline'));
    this.#output = output;
    this.#unwrap = format === 'docker' || format === 'cri' ? CONTAINER_FORMATS[format] : undefined;
    const lane = (name: Name): Lane => new Lane(options, output, this.#matcher, position, state[name]);
    this.#byName = { plain: lane('plain'), stdout: lane('stdout'), stderr: lane('stderr') };
    this.#all = Object.values(this.#byName);
  }

  /** Where the earliest held line starts; Infinity if none is held. */
  get start(): number {
    return Math.min(...this.#all.map(({ first }) => first?.position ?? Infinity));
  }

  /** What new lanes at the checkpoint must know, when lines have been added up to `position`. */
  stateAt(position: number): LanesState | undefined {
    if (!this.#unwrap) return undefined;
    const checkpoint = Math.min(this.start, position);
    const states = NAMES.map((name) => [name, this.#byName[name].stateAt(checkpoint, position)]);
    return states.some(([, state]) => state) ? Object.fromEntries(states) : undefined;
  }

  add(line: ByteText, position: number): void {
    const text = withoutCr(withoutBom(line));
    const entry = this.#unwrap?.(text);
    if (entry) {
      const { container } = entry;
      const lane = this.#byName[container.stream];
      if (!container.time.startsWith(this.#second)) this.#passTime(container.time, lane);
      lane.heardAtMs = this.#secondEndsMs;
      lane.add({ text: entry.text, position, container }, entry.partial);
    } else if (!this.#unwrap) this.#byName.plain.add({ text, position });
    else if (!isBlank(text)) {
      this.#output.advise('foreignLine');
      this.#byName.plain.add({ text, position });
      this.#byName.plain.flush();
    }
  }

  /** A line whose bytes are not text in their encoding stands alone. */
  addUndecodable(line: Line): void {
    const { plain } = this.#byName;
    plain.flush();
    plain.add(line);
    plain.flush();
  }

  /** Whether a last line that lacks its newline is to be taken after `idleMs`. */
  isDue(line: ByteText, idleMs: number): boolean {
    const text = withoutBom(line);
    const entry = this.#unwrap === CONTAINER_FORMATS.cri ? this.#unwrap(text) : undefined;
    return this.#byName.plain.isClosedBy(text) || isDue(entry?.text ?? text, idleMs);
  }

  each(act: (lane: Lane) => void): void {
    this.#all.forEach(act);
    this.settle();
  }

  /** Passes on what the lines added so far have finished. */
  settle(): void {
    this.#matcher?.run();
  }

  /** While one stream is busy the file is never idle, so the other's wait is told by the runtime's clock. */
  #passTime(time: string, busy: Lane): void {
    // A slice would keep the whole chunk in memory, for as long as the file is idle.
    this.#second = toByteText(toBytes(time.slice(0, 'yyyy-mm-ddThh:mm:ss'.length)));
    const nowMs = Date.parse(`${this.#second}Z`);
    this.#secondEndsMs = nowMs + 1000;
    for (const lane of this.#all)
      if (lane !== busy && nowMs >= lane.heardAtMs) lane.idle(nowMs - lane.heardAtMs);
  }
}
