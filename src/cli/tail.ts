import type { Entries } from '../../sinks/common/entries.js';
import { OwnerGoneError } from '../host/owner/control-client.js';
import type { Sighting } from '../pipeline/subscription.js';
import { keyWordNames } from '../record/key.js';
import { formatCount, MiB } from '../support/units.js';
import { type ConfigOption, configIfValid } from './config-file.js';
import { endOnInterrupt, report } from './output.js';
import { type PrintOptions, recordPrinter } from './printing.js';
import { queryOf, warnOf } from './query.js';
import type { FilterOptions } from './query-options.js';
import { request } from './request.js';

/** What the pipeline holds for us before it skips records. */
const MAX_HELD_BYTES = MiB;

function toEntries(sightings: Sighting[]): Entries {
  const offsets = [0];
  const lines = sightings.map(({ line }, index) => {
    const record = Buffer.from(`${line}\n`);
    offsets.push(offsets[index] + record.length);
    return record;
  });
  const now = Date.now();
  return {
    count: lines.length,
    bytes: Buffer.concat(lines),
    offset: (index) => offsets[index],
    key: (index) => sightings[index].key,
    acceptedAt: () => now,
  };
}

export async function tail(
  args: string[],
  options: ConfigOption & FilterOptions & PrintOptions,
): Promise<void> {
  endOnInterrupt();
  const query = queryOf(args, options);
  const { patterns, where, grep, since, until } = query;
  const config = configIfValid(options);
  if (config) warnOf(query, config);
  const print = recordPrinter(options, { keyWords: keyWordNames(config?.key ?? {}), levels: config?.levels });
  const answers =
    (where ?? grep ?? since ?? until) === undefined
      ? request(options, 'tail', patterns, MAX_HELD_BYTES)
      : request(options, 'tailMatching', query, MAX_HELD_BYTES);
  try {
    for await (const { records, skipped } of answers) {
      report.once('bound', `showing new records that match ${patterns.join(' or ')}`);
      if (!(await print(toEntries(records)))) return;
      if (skipped > 0) report.say(`skipped ${formatCount(skipped, 'record')} that came too fast to show`);
    }
  } catch (error) {
    if (!(error instanceof OwnerGoneError)) throw error;
  }
  report.say('the pipeline has stopped');
}
