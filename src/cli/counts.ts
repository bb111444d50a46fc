// Prints the groups of `search --count-by`, the largest first.
import type { Group, Tally } from '../search/tally.js';
import { printable } from '../support/text.js';
import { formatCount } from '../support/units.js';
import { report, writeAll } from './output.js';
import type { PrintOptions } from './printing.js';

/** So many lines are written at once. The first of them set the widths of the columns. */
const LINES = 200;
const MAX_WIDTH = 40;

const valuesOf = ({ value }: Group): string[] => value.toString().split('\n').slice(0, -1);
const shown = (json: string): string =>
  json === 'null' ? '-' : /^"[^"]|^"\\/.test(json) ? JSON.parse(json) : json;

function* pages(tally: Tally, limit: number): Generator<Group[]> {
  let page: Group[] = [];
  for (const group of tally.groups()) {
    if (limit-- === 0) break;
    if (page.push(group) < LINES) continue;
    yield page;
    page = [];
  }
  if (page.length > 0) yield page;
}

function asJson(names: readonly string[]): (page: Group[]) => string[] {
  const count = names.includes('count') ? 'records' : 'count';
  const labels = names.map((name) => `${JSON.stringify(name)}:`);
  return (page) =>
    page.map((group) => {
      const fields = valuesOf(group).map((value, index) => labels[index] + value.replaceAll('\t', ' '));
      const atMost = group.error > 0 ? `,"atMost":${group.count + group.error}` : '';
      return printable(`{${fields.join()},"${count}":${group.count}${atMost}}`);
    });
}

function asTable(names: readonly string[]): (page: Group[]) => string[] {
  let widths: number[] | undefined;
  return (page) => {
    const rows = page.map((group) => [
      `${group.error > 0 ? '>=' : ''}${group.count}`,
      ...valuesOf(group).map((value) => printable(shown(value))),
    ]);
    if (!widths) rows.unshift(['COUNT', ...names.map(printable)]);
    widths ??= rows[0].map((_, column) =>
      Math.min(MAX_WIDTH, Math.max(...rows.map((row) => row[column].length))),
    );
    const [first, ...rest] = widths;
    return rows.map(([count, ...values]) =>
      [count.padStart(first), ...values.map((value, column) => value.padEnd(rest[column]))]
        .join('  ')
        .trimEnd(),
    );
  };
}

export async function printCounts(
  tally: Tally,
  names: readonly string[],
  { json, limit = Infinity }: PrintOptions,
): Promise<void> {
  if (tally.forgotten > 0) {
    report.say(
      `too many values to count them all: the counts leave out ${formatCount(tally.forgotten, 'record')}. ` +
        `No count is short by more than ${formatCount(tally.maxError)}, and no value with more than that is missing`,
    );
  }
  const linesOf = json ? asJson(names) : asTable(names);
  for (const page of pages(tally, limit)) await writeAll(`${linesOf(page).join('\n')}\n`);
}
