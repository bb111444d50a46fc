import { sinksOf } from '../config/endpoints.js';
import { readConfigText } from '../config/file.js';
import { parseLocated } from '../config/load.js';
import { ConfigError } from '../config/problems.js';
import { failedTests } from '../config/route-tests.js';
import { findWarnings } from '../config/warnings.js';
import { brokenModules } from '../ingest/steps/preload.js';
import { maskUrls, printable } from '../support/text.js';
import { formatCount } from '../support/units.js';
import { type ConfigOption, chosenFile, DEFAULT_FILE } from './config-file.js';
import { EXIT, print, report } from './output.js';
import { describeRoute, describeSteps } from './route.js';

const complain = (line: string): void => void process.stderr.write(`${printable(maskUrls(line))}\n`);

export async function check(options: ConfigOption & { strict?: boolean }): Promise<number> {
  const file = chosenFile(options) ?? DEFAULT_FILE;
  const { config, locate } = parseLocated(readConfigText(file), file);
  const broken = Array.from(brokenModules(config), locate);
  if (broken.length > 0) throw new ConfigError(broken);

  const warnings = new Set(
    findWarnings(config).map((each) => locate({ ...each, message: `warning: ${each.message}` })),
  );
  for (const warning of warnings) complain(warning);

  let failed = 0;
  for await (const { name, path, cause, route } of failedTests(config, report)) {
    failed++;
    complain(locate({ path, message: `test ${name} failed: ${cause}` }));
    if (!route) continue;
    for (const line of describeSteps(route)) complain(`  ${line}`);
    if (route.key !== '' || !route.steps) for (const line of describeRoute(route, config)) complain(line);
  }

  const facts = [
    formatCount(Object.keys(config.sources).length, 'source'),
    formatCount(Object.keys(config.queues).length, 'queue'),
    formatCount(sinksOf(config).length, 'sink'),
  ];
  const tests = formatCount(config.tests.length, 'test');
  if (config.tests.length > 0) facts.push(failed > 0 ? `${failed} of ${tests} failed` : `${tests} passed`);
  if (warnings.size > 0) facts.push(formatCount(warnings.size, 'warning'));
  const passed = failed === 0 && !(options.strict && warnings.size > 0);
  print(`${file} ${passed ? 'is ok' : 'did not pass'}: ${facts.join(', ')}`);
  return passed ? EXIT.done : EXIT.failed;
}
