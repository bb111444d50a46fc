// Whether JSON.stringify writes a parsed record back byte for byte. Trying that costs a fifth of a `module` step,
// so it is tried once for a layout, which settles the names and blanks. The values are then checked by their look.
import type { Layout } from '../../json/layouts.js';
import { KiB } from '../../support/units.js';

const STRING = /"[^"\\]*(?:\\[^u/][^"\\]*)*"/.source;
const NUMBER = /(?:-?[1-9]\d{0,14}|0|-?(?![\d.]{16}|0\.0{6})\d+\.\d*[1-9])(?=[,}\]])/.source;
const BETWEEN = /[^"\d-]*/.source;
/** Matches a record in which JSON.stringify is certain to spell each string and number as it stands. */
const PLAIN_VALUES = new RegExp(`^${BETWEEN}(?:(?:${STRING}|${NUMBER})${BETWEEN})*$`);
/** Each escape takes room on that expression's stack. */
const MAX_LENGTH = 64 * KiB;

export class Exactness {
  readonly #exactLayouts = new WeakSet<Layout>();

  /** What JSON.stringify gives for `record`, which was parsed from `line` and is not yet changed. */
  stringify(record: unknown, line: string, layout: Layout | undefined): string {
    const isBare = line[0] === '{' && line[line.length - 1] === '}';
    const isKnown = layout && isBare && this.#exactLayouts.has(layout);
    if (isKnown && line.length <= MAX_LENGTH && PLAIN_VALUES.test(line)) return line;
    const json = JSON.stringify(record);
    if (layout?.holdsOnlyScalars && json === line) this.#exactLayouts.add(layout);
    return json;
  }
}
