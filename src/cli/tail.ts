import type { Entries, Vocabulary } from '../../sinks/common/entries.js';
import { createPrinter } from '../../sinks/console/printer.js';
import { OwnerGoneError } from '../host/owner/control-client.js';
import { setFields } from '../json/editor.js';
import type { Sighting } from '../pipeline/subscription.js';
import { keyWordNames } from '../record/key.js';
import { formatCount, MiB } from '../support/units.js';
import { type ConfigOption, configOrStarter } from './config-file.js';
import { endOnInterrupt, readerReady, report, write } from './output.js';
import { request } from './request.js';

/** What the pipeline holds for us before it skips records. */
const MAX_HELD_BYTES = MiB;

function vocabularyOf(options: ConfigOption): Vocabulary {
  try {
    const { key, levels } = configOrStarter(options);
    return { keyWords: keyWordNames(key), levels };
  } catch {
    // The request tells of a config that does not load, and may work without it.
    return { keyWords: keyWordNames({}), levels: {} };
  }
}

function toEntries(sightings: Sighting[], includeKey: boolean): Entries {
  const offsets = [0];
  const lines = sightings.map(({ key, line }, index) => {
    const record = Buffer.from(`${line}\n`);
    const shown = includeKey ? setFields(record, { logKey: key }) : record;
    offsets.push(offsets[index] + shown.length);
    return shown;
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
  patterns: string[],
  options: ConfigOption & { json?: boolean; includeKey?: boolean },
): Promise<void> {
  endOnInterrupt();
  const { json, includeKey = false } = options;
  const terminal = process.stdout.isTTY === true;
  const printer = createPrinter({
    ...vocabularyOf(options),
    format: json || includeKey ? 'json' : 'pretty',
    terminal,
  });
  try {
    for await (const { records, skipped } of request(options, 'tail', patterns, MAX_HELD_BYTES)) {
      report.once('bound', `showing new records that match ${patterns.join(' or ')}`);
      // The printer's buffer is used again, and a write may still be reading it.
      write(Buffer.from(printer(toEntries(records, includeKey))));
      if (skipped > 0) report.say(`skipped ${formatCount(skipped, 'record')} that came too fast to show`);
      await readerReady();
    }
  } catch (error) {
    if (!(error instanceof OwnerGoneError)) throw error;
  }
  report.say('the pipeline has stopped');
}
