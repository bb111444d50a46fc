// Tells the operator when the spool is filling up, and whose records are filling it.
import { parseDestination } from '../delivery/destinations.js';
import { msUntilSlowestRound } from '../sources/pace.js';
import type { Ledger } from '../spool/ledger.js';
import { isRetained } from '../spool/retaining.js';
import type { Spool } from '../spool/spool.js';
import type { Reporter } from '../support/reporter.js';
import { formatSize } from '../support/units.js';
import type { Intake } from './intake.js';
import { whyFull } from './status.js';

const WARNING_SHARE = 0.8;
/** A burst fills a small spool for a moment, which needs no warning. */
const CHECKS_BEFORE_WARNING = 5;

/** Runs until `signal` aborts, and keeps no process alive. */
export async function watchPressure(
  spool: Spool,
  intake: Intake,
  report: Reporter,
  signal: AbortSignal,
): Promise<void> {
  const { space } = spool;
  let saidFull = false;
  for (let checksUnderPressure = 0; ; ) {
    if (checksUnderPressure === 0) await spool.changed.next();
    await new Promise((resolve) => setTimeout(resolve, msUntilSlowestRound()).unref());
    if (signal.aborted) return;
    const reason = whyFull(spool, intake.blockedBy);
    const share = (space.usedBytes - space.retainedBytes) / space.limits.maxSize;
    checksUnderPressure = reason !== null || share >= WARNING_SHARE ? checksUnderPressure + 1 : 0;
    if (checksUnderPressure >= CHECKS_BEFORE_WARNING) {
      const culprit = describeLargest(spool.ledger);
      if (reason === null)
        report.sparingly('nearly full', `the spool is ${Math.floor(100 * share)}% full${culprit}`);
      else if (report.sparingly('full', `input is paused: ${reason}${culprit}`)) saidFull = true;
    } else if (checksUnderPressure === 0 && saidFull) {
      saidFull = false;
      report.say('there is room again, and input flows');
    }
  }
}

function describeLargest(ledger: Ledger): string {
  const [largest] = ledger.destinations
    .filter((destination) => !isRetained(destination))
    .map((destination) => ({ destination, ...ledger.backlog(destination) }))
    .sort((a, b) => b.bytes - a.bytes);
  if (!largest?.bytes) return '';
  const { kind, owner } = parseDestination(largest.destination);
  return `; the most, ${formatSize(largest.bytes)}, is ${kind === 'dead' ? 'the dead letters of' : 'waiting for'} ${owner}`;
}
