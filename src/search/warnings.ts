// What in a query cannot mean what it seems to. None is an error: a key that is given outright can be anything.
import { testsIn } from '../conditions/where.js';
import type { Config } from '../config/schema.js';
import { bindingFaults, unrankedIn } from '../config/warnings.js';
import { parseDuration } from '../support/units.js';
import type { Query } from './query.js';

export function warningsOf({ patterns, where }: Query, config: Config): string[] {
  const faultOf = bindingFaults(config);
  const warnings = patterns
    .flatMap((pattern) => faultOf(pattern) ?? [])
    .map((fault) => `the pattern ${fault}`);
  if (!where) return warnings;
  for (const { field, operand } of testsIn(where)) {
    if (field === 'time' && typeof operand === 'string' && parseDuration(operand))
      warnings.push(`a condition takes "${operand}" as text; for a time so long ago, use --since or --until`);
  }
  return [...warnings, ...unrankedIn(where, config)];
}
