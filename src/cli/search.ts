import { fstatSync } from 'node:fs';
import { testsIn } from '../conditions/where.js';
import type { Config } from '../config/schema.js';
import { keyWordNames } from '../record/key.js';
import { fieldName } from '../record/options.js';
import type { Gap, Matches } from '../search/matches.js';
import type { Query } from '../search/query.js';
import { formatCount, formatSize } from '../support/units.js';
import type { ConfigOption } from './config-file.js';
import { warnOfInboxes } from './inboxes.js';
import { canShowPassingLine, EXIT, report, showPassingLine, UsageError } from './output.js';
import { type PrintOptions, recordPrinter } from './printing.js';
import { searchOf } from './query.js';
import type { FilterOptions, SourceOptions } from './query-options.js';

type Options = ConfigOption & FilterOptions & SourceOptions & PrintOptions & { countBy?: string[] };

const LIKE_A_REGEX = /\||\.[*+]|\\[dsw]|^\^/;
const REDRAW_MS = 250;
/** So long after the start or the last output, someone may wonder. */
const QUIET_MS = 700;

/** A line on the terminal while the search shows nothing else. */
class Progress {
  found = 0;
  #dueAt = performance.now() + QUIET_MS;
  /** A pipe may lead to the same screen, and its reader writes when it likes. */
  #isOff = !canShowPassingLine();

  constructor() {
    if (this.#isOff) return;
    process.once('SIGINT', () => {
      showPassingLine('');
      process.kill(process.pid, 'SIGINT');
    });
  }

  show(done: number, total: number): void {
    if (this.#isOff || performance.now() < this.#dueAt) return;
    this.#dueAt = performance.now() + REDRAW_MS;
    const share = total > 0 ? `${Math.floor((100 * done) / total)}% of ${formatSize(total)}, ` : '';
    showPassingLine(`searching: ${share}${formatCount(this.found)} found`);
  }

  beforeOutput(): void {
    if (this.#isOff || fstatSync(1).isFile()) return;
    showPassingLine('');
    this.#dueAt = performance.now() + QUIET_MS;
    this.#isOff = !process.stdout.isTTY;
  }
}

function fieldsToCount({ countBy = [], includeKey }: Options): string[] {
  const names = countBy.flatMap((each) => each.split(',')).map((name) => name.trim());
  for (const name of names) {
    const problem = name === '' ? 'name a field' : fieldName.safeParse(name).error?.issues[0].message;
    if (problem) throw new UsageError(`--count-by '${name}': ${problem}`);
  }
  if (includeKey && names.length > 0)
    throw new UsageError('--include-key is for records; use --count-by key');
  return [...new Set(names)];
}

/** Why a query that looks right may have found nothing. */
function hintFor({ grep, where }: Query, config: Config): string | undefined {
  if (grep?.some((text) => LIKE_A_REGEX.test(text)))
    return "--grep takes literal text, and --where 'msg~…' a regular expression";
  const fields = where ? testsIn(where).map(({ field }) => field) : [];
  const word = keyWordNames(config.key).find((name) => name !== 'level' && fields.includes(name));
  if (word) return `--where tests a record's own "${word}", and a pattern such as 'shop.#' its key`;
  if (fields.includes('msg'))
    return '--where tests the field "msg", and --grep finds a message under any name';
  return undefined;
}

export async function search(args: string[], options: Options): Promise<number> {
  const names = fieldsToCount(options);
  const { config, query, run } = searchOf(args, options);
  if (!options.file) await warnOfInboxes(config);
  const progress = new Progress();
  let status: number = EXIT.done;
  function onGap({ kind, message }: Gap): void {
    report.say(message);
    if (kind === 'unread') status = EXIT.failed;
  }

  /** `take` tells whether to go on. */
  async function each(take: (matches: Matches) => Promise<boolean> | boolean): Promise<void> {
    const onProgress = (done: number, total: number): void => progress.show(done, total);
    for await (const matches of run({ onGap, onProgress, inAnyOrder: names.length > 0 })) {
      progress.found += matches.count;
      if (!(await take(matches))) break;
    }
    showPassingLine('');
  }

  if (names.length > 0) {
    const [{ CountBy }, { printCounts }] = await Promise.all([
      import('../search/count-by.js'),
      import('./counts.js'),
    ]);
    const counts = new CountBy(names, config);
    await each((matches) => {
      counts.add(matches);
      return true;
    });
    await printCounts(counts.tally, names, options);
  } else {
    const print = recordPrinter(options, { keyWords: keyWordNames(config.key), levels: config.levels });
    await each((matches) => {
      progress.beforeOutput();
      return print(matches);
    });
  }
  if (progress.found > 0) return status;
  const hint = hintFor(query, config);
  if (hint) report.say(`no records match; ${hint}`);
  else if (process.stderr.isTTY) report.say('no records match');
  return status;
}
