// The command's entry: runs the program, and turns whatever went wrong into a message and an exit status.
import { CommanderError } from 'commander';
import { ConfigError } from '../config/problems.js';
import { describeError } from '../support/text.js';
import { EXIT, report, UsageError } from './output.js';
import { program } from './program.js';

function statusAfter(error: unknown): number {
  // Commander has printed its message already.
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.usage;
  if (error instanceof ConfigError) {
    process.stderr.write(`${error.message}\n`);
    return EXIT.usage;
  }
  for (const line of describeError(error).trimEnd().split('\n')) report.say(line);
  if (process.env.TOPICLOG_DEBUG) console.error(error);
  return error instanceof UsageError ? EXIT.usage : EXIT.failed;
}

// A daemon outlives the reader of its messages.
process.stderr.on('error', () => {});

program.parseAsync().catch((error) => {
  process.exitCode = statusAfter(error);
});
