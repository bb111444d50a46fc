import { explain } from '../config/explain.js';
import { describeError } from '../support/text.js';
import { type ConfigOption, configOrStarter } from './config-file.js';
import { UsageError } from './exit.js';
import { describeRoute } from './explain.js';
import { print, printJson, report } from './output.js';

export async function route(
  text: string,
  options: ConfigOption & { json?: boolean; source?: string; file?: string; key?: boolean },
): Promise<void> {
  const config = configOrStarter(options, true);
  const { source, file } = options;
  const question = { text, source, file, kind: options.key ? ('key' as const) : undefined };
  const explanations = await explain(config, question, report).catch((error) => {
    throw new UsageError(describeError(error));
  });
  for (const explanation of explanations) {
    const { key, queues, rejected, unrouted } = explanation;
    if (options.json)
      printJson({ key, queues, ...(rejected.length > 0 && { rejected }), ...(unrouted && { unrouted }) });
    else print(key, ...describeRoute(explanation, config));
  }
}
