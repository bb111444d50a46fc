import { explain } from '../config/explain.js';
import type { Route } from '../config/explain-steps.js';
import type { Config } from '../config/schema.js';
import { describeStep, type StepResult } from '../ingest/steps/results.js';
import { isMapping } from '../support/data.js';
import { describeError } from '../support/text.js';
import { type ConfigOption, configOrStarter } from './config-file.js';
import { print, report, table, UsageError } from './output.js';

const indent = (lines: string[]): string[] => lines.map((line) => `  ${line}`);
const stepRows = (steps: StepResult[]): string[][] => steps.map((each) => [each.step, describeStep(each)]);

/** The record before the steps, and after each. */
export const describeSteps = ({ read, steps }: Route): string[] =>
  steps ? table([['read', `${read}`], ...stepRows(steps)]) : [];

/** A line for each queue whose bindings match, and then what their own steps do. */
export function describeRoute(
  { queues, rejected, unrouted, queueSteps = {} }: Route,
  config: Config,
): string[] {
  const by = (bindings: string[]): string => `by ${bindings.map((binding) => `"${binding}"`).join(', ')}`;
  const rows = [
    ...queues.map(({ name, bindings, sample, through = [] }) => {
      const { sinks, delivery, retain } = config.queues[name];
      const ids = Object.keys(sinks).map((sink) => `${name}/${sink}`);
      const why = unrouted ? 'as the unrouted queue' : by(bindings);
      const chance = sample === undefined ? '' : `, sampled at ${sample}`;
      const windows = through.map((each) => `, then ${each}`).join('');
      const fates = [
        ids.length > 0 && `to ${ids.join(delivery === 'each' ? ' and ' : ' or ')}`,
        retain && 'retained',
      ];
      return ['->', name, `${why}${chance}${windows}, ${fates.filter(Boolean).join(', and ')}`];
    }),
    ...rejected.map(({ name, bindings, reason }) => [
      'no',
      name,
      `${bindings.length > 0 ? `matched ${by(bindings)}` : 'the unrouted queue'}: ${reason}`,
    ]),
  ];
  const discarded = queues.length === 0 ? ['no queue takes it, so it is discarded'] : [];
  const edits = Object.entries(queueSteps).flatMap(([name, steps]) => [
    `in queue ${name}`,
    ...indent(table(stepRows(steps))),
  ]);
  return indent([...table(rows), ...discarded, ...edits]);
}

/** JSON in which the records stand as they are. Parsing them would round their large numbers. */
function withRecords(value: unknown, name = ''): string {
  if (typeof value === 'string' && (name === 'read' || name === 'record')) return value;
  if (Array.isArray(value)) return `[${value.map((each) => withRecords(each))}]`;
  if (!isMapping(value)) return JSON.stringify(value);
  const entries = Object.entries(value).filter(([, each]) => each !== undefined);
  return `{${entries.map(([key, each]) => `${JSON.stringify(key)}:${withRecords(each, key)}`)}}`;
}

export async function route(
  text: string,
  options: ConfigOption & { json?: boolean; source?: string; file?: string; key?: boolean; record?: boolean },
): Promise<void> {
  const config = configOrStarter(options, true);
  const { source, file } = options;
  const question = { text, source, file, kind: options.key ? ('key' as const) : undefined };
  const routes = await explain(config, question, report).catch((error) => {
    throw new UsageError(describeError(error));
  });
  for (const each of routes) {
    const { key, queues, rejected, unrouted, read, steps, queueSteps } = each;
    const record = options.record || steps || queueSteps ? each.record : undefined;
    if (options.json) {
      const routing = {
        key,
        queues,
        ...(rejected.length > 0 && { rejected }),
        ...(unrouted && { unrouted }),
      };
      print(withRecords({ ...routing, read, steps, record, queueSteps }));
    } else if (steps && record === undefined) print(...describeSteps(each));
    else
      print(...(steps ? describeSteps(each) : record ? [record] : []), key, ...describeRoute(each, config));
  }
}
