import { explain } from '../config/explain.js';
import type { Config } from '../config/schema.js';
import type { Explanation } from '../exchange/explanation.js';
import { describeError } from '../support/text.js';
import { type ConfigOption, configOrStarter } from './config-file.js';
import { print, printJson, report, table, UsageError } from './output.js';

/** A line for each queue whose bindings match. */
export function describeRoute({ queues, rejected, unrouted }: Explanation, config: Config): string[] {
  const by = (bindings: string[]): string => `by ${bindings.map((binding) => `"${binding}"`).join(', ')}`;
  const rows = [
    ...queues.map(({ name, bindings, sample }) => {
      const { sinks, delivery } = config.queues[name];
      const ids = Object.keys(sinks).map((sink) => `${name}/${sink}`);
      const why = unrouted ? 'as the unrouted queue' : by(bindings);
      const chance = sample === undefined ? '' : `, sampled at ${sample}`;
      return ['->', name, `${why}${chance}, to ${ids.join(delivery === 'each' ? ' and ' : ' or ')}`];
    }),
    ...rejected.map(({ name, bindings, reason }) => [
      'no',
      name,
      `${bindings.length > 0 ? `matched ${by(bindings)}` : 'the unrouted queue'}: ${reason}`,
    ]),
  ];
  const discarded = queues.length === 0 ? ['no queue takes it, so it is discarded'] : [];
  return [...table(rows), ...discarded].map((line) => `  ${line}`);
}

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
