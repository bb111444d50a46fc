// What a format is, and how the option names one.
import type { ByteWriter } from '../../json/byte-writer.js';
import type { Levels } from '../../record/levels.js';
import type { Instant, TimeOption } from '../../record/time.js';
import type { Advise } from '../input.js';

const CONTAINERS = ['docker', 'cri'] as const;
const PRESETS = ['nginx', 'apache', 'postgres', 'redis', 'syslog'] as const;
export const FORMAT_NAMES = ['auto', 'json', 'logfmt', ...CONTAINERS, ...PRESETS] as const;

export type ContainerName = (typeof CONTAINERS)[number];
export type PresetName = (typeof PRESETS)[number];
export type FieldType = 'string' | 'number' | 'boolean';

export interface PatternOption {
  pattern: string;
  types?: Readonly<Record<string, FieldType>>;
}

export type Layer = (typeof FORMAT_NAMES)[number] | PatternOption;
export type FormatOption = Layer | readonly Layer[];

/** Gives messages their fields. It sees a batch first, so that a user's expression runs under one time limit. */
export interface Format {
  /** Message `index` stands from `bounds[2 * index]` to `bounds[2 * index + 1]`. An empty one never fits. */
  begin(bytes: Buffer, bounds: readonly number[]): void;
  /**
   * If the message fits, it writes the record, with no newline, and gives true. Otherwise it writes nothing.
   * A pattern gives the record `fallbackTime` if it finds no time.
   */
  write(output: ByteWriter, index: number, fallbackTime?: Instant): boolean;
}

/** Whether `redact` would change this record or text. */
export type HoldsSecret = (bytes: Buffer) => boolean;

export interface FormatContext {
  levels: Levels;
  time?: TimeOption;
  holdsSecret: HoldsSecret;
  advise: Advise;
  /** The record keeps the text anyway, so a line that a pattern matches only in part needs no `msg`. */
  textIsKept?: boolean;
  /** Told of each message that fits the outer formats of a list, but not an inner one. */
  onMisfit?(): void;
}

/** Outermost first. `auto` asks for nothing, and is left out. */
export const layersOf = (format: FormatOption = 'auto'): Layer[] =>
  [format].flat().filter((layer) => layer !== 'auto');

export const isContainer = (layer: Layer): layer is ContainerName =>
  CONTAINERS.some((name) => name === layer);

/** The runtime whose lines framing must unwrap. */
export const containerOf = (format: FormatOption): ContainerName | undefined =>
  layersOf(format).find(isContainer);

/** The option as a message shows it. */
export function describeFormat(format: FormatOption | undefined): string {
  const names = layersOf(format).map((layer) => (typeof layer === 'string' ? layer : 'pattern'));
  return names.length > 1 ? `[${names.join(', ')}]` : (names[0] ?? 'auto');
}
