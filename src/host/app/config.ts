// An app's copy of the config. It follows the file, and may differ from the one that the spool's owner runs.
import { latestConfig, loadConfig } from '../../config/load.js';
import type { Config } from '../../config/schema.js';
import { pollConfig } from '../../config/watch.js';
import { isAnothers } from '../../spool/folder.js';
import type { Reporter } from '../../support/reporter.js';
import { currentOwner, type OwnerInfo } from '../owner/owner-info.js';

/**
 * Calls `use` with each new version of the config. `onFailure` is told of one that is of no use, or that `use` refused
 * by throwing. Keeps no process alive.
 */
export function followConfig(
  config: Config,
  use: (latest: Config) => void,
  onFailure?: (error: unknown) => void,
): { close(): void } {
  const { file } = config;
  if (file === undefined) return { close() {} };
  let current = config;
  return pollConfig(file, () => {
    try {
      const latest = loadConfig(file);
      if (latest.spool.dir !== current.spool.dir) throw new Error('a new spool.dir needs a restart');
      if (latest.fingerprint !== current.fingerprint) use(latest);
      current = latest;
    } catch (error) {
      onFailure?.(error);
    }
  });
}

export function warnOfOtherConfig(config: Config, report: Reporter): void {
  const { fingerprint = config.fingerprint, configFile, pid, role } = currentOwner(config.spool.dir) ?? {};
  if (role === 'command' || fingerprint === config.fingerprint) return;
  if (fingerprint === latestConfig(config).fingerprint) return;
  const which =
    configFile === config.file
      ? `${configFile} as it was earlier, or with other environment variables`
      : (configFile ?? 'a config given as an object');
  report.once(
    `config ${fingerprint}`,
    `process ${pid} owns the spool in ${config.spool.dir} and runs another config (${which}); records from this process follow that one`,
  );
}

/** Tells an app that waits for the spool when its records follow another config, or no one delivers them. */
export class OwnerWatch {
  #seenPid: number | undefined;

  constructor(
    private readonly config: Config,
    private readonly report: Reporter,
  ) {}

  saw(owner: Partial<OwnerInfo> | undefined): void {
    const { dir } = this.config.spool;
    if (owner && owner.pid !== this.#seenPid) warnOfOtherConfig(this.config, this.report);
    this.#seenPid = owner?.pid;
    if (!owner && isAnothers(dir))
      this.report.once(
        'not ours',
        `the spool in ${dir} is another user's; records wait for that user's topiclog`,
      );
  }
}
