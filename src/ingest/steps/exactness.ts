// Whether JSON.stringify writes a parsed record back byte for byte. Trying that costs a fifth of a `module` step,
// so it is tried once for a layout, which settles the names and blanks. The values are then checked by their look.
import type { Layout } from '../../json/layouts.js';

/** Finds every string or number that JSON.stringify might spell otherwise, and a few more. */
const DOUBTFUL_VALUE = /\\[u/]|[:,[](?:-0|-?(?:[\d.]{16}|\d+\.\d*0\b|[\d.]+[eE]|0\.0{6}))/;

export class Exactness {
  readonly #exactLayouts = new WeakSet<Layout>();

  /** What JSON.stringify gives for `record`, which was parsed from `line` and is not yet changed. */
  stringify(record: unknown, line: string, layout: Layout | undefined): string {
    const isBare = line[0] === '{' && line[line.length - 1] === '}';
    if (layout && isBare && this.#exactLayouts.has(layout) && !DOUBTFUL_VALUE.test(line)) return line;
    const json = JSON.stringify(record);
    if (layout?.holdsOnlyScalars && json === line) this.#exactLayouts.add(layout);
    return json;
  }
}
