// `topiclog send`: one record, through an inbox, whether or not a daemon is running.
import { warnOfOtherConfig } from '../host/app/config.js';
import { recordJson } from '../host/app/given-record.js';
import { DEFAULT_DRAIN_MS } from '../host/app/options.js';
import { Supervisor } from '../host/app/supervisor.js';
import { InboxWriter } from '../host/inbox/writer.js';
import { Levels } from '../record/levels.js';
import { prepareSpool } from '../spool/folder.js';
import { keyedLine } from '../spool/inbox/files.js';
import { describeError } from '../support/text.js';
import { type ConfigOption, configOrStarter } from './config-file.js';
import { report, UsageError } from './output.js';

/** Resolves once the record is synced. With no daemon, it first delivers what the sinks take within a bound. */
export async function send(
  key: string,
  words: string[],
  options: ConfigOption & { deliver: boolean },
): Promise<void> {
  const config = configOrStarter(options, true);
  let line: string;
  try {
    line = keyedLine(key, recordJson(key, words.join(' '), new Levels(config.levels)));
  } catch (error) {
    throw new UsageError(describeError(error));
  }
  prepareSpool(config.spool);
  const inbox = new InboxWriter(config, { keyed: true, fsync: true });
  const refusal = inbox.write(line);
  inbox.seal();
  if (refusal) throw new Error(`the record was not stored: ${refusal.reason}`);
  if (options.deliver) await new Supervisor(config, { report }).close(DEFAULT_DRAIN_MS);
  else warnOfOtherConfig(config, report);
}
