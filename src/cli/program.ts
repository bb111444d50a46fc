// The commands, their options and their help. Each one's code is loaded only when it runs.
import { readFileSync } from 'node:fs';
import { Command, InvalidArgumentError, Option } from 'commander';
import { printable } from '../support/text.js';
import { parseDuration } from '../support/units.js';
import { write } from './output.js';
import { repeated, withFilters, withSources } from './query-options.js';

const examples = (...lines: string[]): string =>
  `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;

const EXIT_STATUSES = `
Exit status:
  0 done, 1 failed, 2 bad usage or config, 75 a run ended with records left in the spool`;

const CONDITIONS = `
Conditions:
  a=1  a!=1  a>1  a>=1  a<1  a<=1  a^=prefix  a*=part  a~regex  a!~regex
  a (it exists)  !a (it does not)  { any: [{ a: 1 }, { b: 2 }] } (as in a config)`;

/** It gets the command's arguments, then its options with the program's. A number that it gives is the exit status. */
type Action = (...args: never[]) => Promise<unknown>;

function lazily(load: () => Promise<Action>): (this: Command) => Promise<void> {
  return async function () {
    const action = await load();
    const status = await action(...([...this.processedArgs, this.optsWithGlobals()] as never[]));
    if (typeof status === 'number') process.exitCode = status;
  };
}

function toMilliseconds(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError('Give a duration with its unit, such as 30s or 5m.');
  return ms;
}

const { version } = JSON.parse(readFileSync(new URL('../package.json', import.meta.url), 'utf8'));
export const program = new Command('topiclog')
  .description('Routes log records by topic, through a durable spool, to sinks; searches and replays them.')
  .version(version, '-V, --version', 'show the version')
  .addOption(
    new Option('-c, --config <file>', 'the config (default: ./topiclog.yaml)').env('TOPICLOG_CONFIG'),
  )
  .helpOption('-h, --help', 'show help')
  .helpCommand('help [command]', "show a command's help")
  .configureHelp({ showGlobalOptions: true })
  .configureOutput({
    writeOut: write,
    outputError: (text, writeError) => writeError(text.replace(/.+/g, printable)),
  })
  .showHelpAfterError('(--help shows the usage)')
  .exitOverride()
  .addHelpText(
    'after',
    `${examples(
      'topiclog demo                      see it work',
      'topiclog run --once app.log        route a file',
      'node app.js | topiclog run         route a pipe',
      'topiclog route core.error.common   see where a key goes',
    )}\n${EXIT_STATUSES}`,
  );

program
  .command('run')
  .summary('route records: as a daemon, from a pipe, or once through files')
  .description(
    "Routes the records of the config's sources and of the given files. A config with no sources reads a piped stdin. SIGTERM or Ctrl-C stops it, and SIGHUP or a change to the file reloads the config.",
  )
  .argument('[file...]', 'more files, pipes or quoted globs to read; - is stdin')
  .option('--once', 'read what the files hold now, deliver it, and exit; starts no listeners')
  .addOption(
    new Option('--drain <duration>', 'how long a run that ends by itself waits without progress')
      .argParser(toMilliseconds)
      .default(30_000, '30s'),
  )
  .addHelpText(
    'after',
    `${examples(
      'topiclog run -c /etc/topiclog/topiclog.yaml',
      'topiclog run --once app.log old.log.gz',
      "topiclog run '/var/log/apps/*.log'",
      'node app.js | topiclog run',
    )}\n${EXIT_STATUSES}`,
  )
  .action(lazily(async () => (await import('./run.js')).run));

program
  .command('send')
  .description('publish one record, with or without a running daemon')
  .argument('<key>', 'its key, such as core.error.important')
  .argument('<message...>', 'a JSON object, or the text of a message')
  .option('--no-deliver', 'with no daemon running, only store the record')
  .addHelpText(
    'after',
    examples(
      'topiclog send core.error.important "payment failed"',
      `topiclog send biz.info.common '{"order":17}'`,
    ),
  )
  .action(lazily(async () => (await import('./send.js')).send));

program
  .command('check')
  .description('validate the config, run its tests, and warn of likely mistakes')
  .option('--strict', 'fail on warnings too')
  .addHelpText('after', examples('topiclog check -c /etc/topiclog/topiclog.yaml'))
  .action(lazily(async () => (await import('./check.js')).check));

program
  .command('route')
  .description('show which queues take a key or a record, and why')
  .argument('<key-or-record>', 'a key, a JSON record, or a line of text')
  .option('--source <name>', 'read it as that source would')
  .option('--file <path>', 'the file that it comes from, where the source keys by that')
  .option('--key', 'take it as a key, whatever it looks like')
  .option('--record', 'show the record that is made of it, also where there are no steps')
  .option('--json', 'print JSON')
  .addHelpText(
    'after',
    examples('topiclog route core.error.important', `topiclog route '{"system":"biz","level":50}' --json`),
  )
  .action(lazily(async () => (await import('./route.js')).route));

program
  .command('init')
  .description('write a starter config')
  .option('--force', 'replace an existing file')
  .action(lazily(async () => (await import('./init.js')).init));

program
  .command('demo')
  .description('run two live senders through the starter config, and show where each key went')
  .option('--keep', 'keep its temporary folder')
  .action(lazily(async () => (await import('./demo.js')).demo));

program
  .command('status')
  .description("show problems, and each sink's state and backlog, running or not")
  .option('--json', 'print JSON')
  .option('-w, --watch', 'show it anew each second, with rates')
  .action(lazily(async () => (await import('./status.js')).status));

const withOutput = (command: Command): Command =>
  command
    .option('--json', 'print the records as they are, a line each')
    .option('--include-key', 'as --json, with logKey added to each record');

withOutput(withFilters(program.command('tail')))
  .description("show the running pipeline's records as they arrive")
  .addHelpText(
    'after',
    examples(
      "topiclog tail '*.error.*' '*.fatal.*'",
      'topiclog tail --where req.id=r7',
      "topiclog tail 'core.#' --json | jq .msg",
    ),
  )
  .action(lazily(async () => (await import('./tail.js')).tail));

withOutput(withSources(withFilters(program.command('search'))))
  .description('find or count retained records, or those of files, oldest first')
  .option('--count-by <field>', 'count the matches by this field, by level or by key; repeatable', repeated)
  .addHelpText(
    'after',
    `${examples(
      "topiclog search '*.error.*' --since 2h --where 'status>=500' --grep timeout",
      "topiclog search --file 'logs/*.gz' --count-by system --json",
    )}\n${CONDITIONS}`,
  )
  .action(lazily(async () => (await import('./search.js')).search));

const SINK = 'a sink, as queue/sink';

withSources(withFilters(program.command('replay')))
  .summary("put retained or archived records in a sink's line")
  .description(
    "Puts the records that search would find in one sink's line, with their keys and ids. It goes on by itself after a crash or Ctrl-C, and the same command then follows it.",
  )
  .option('--to <sink>', SINK)
  .option('--dry-run', 'only count the records')
  .option('--again', 'begin anew if the same replay was interrupted and has finished since')
  .option('--list', 'show the unfinished replays')
  .option('--cancel <id>', 'end an unfinished replay')
  .addHelpText(
    'after',
    `${examples(
      "topiclog replay 'core.#' --since 2027-01-01T09:00Z --until 2027-01-01T10:00Z --to keep/loki",
      "topiclog replay --file 'logs/*.gz' --to keep/loki --dry-run",
    )}\n${CONDITIONS}`,
  )
  .action(lazily(async () => (await import('./replay.js')).replay));

program
  .command('pause')
  .description('hold back the records of a sink, also across restarts')
  .argument('<sink>', SINK)
  .action(lazily(async () => (await import('./stored.js')).pause));

program
  .command('resume')
  .description('let a paused sink deliver again')
  .argument('<sink>', SINK)
  .action(lazily(async () => (await import('./stored.js')).resume));

const dead = program
  .command('dead')
  .description('list, replay or purge the records that sinks rejected')
  .addHelpText('after', examples('topiclog dead list', 'topiclog dead replay keep/collector'));
dead
  .command('list')
  .description('show dead letters, a line each, with the reason')
  .argument('[sink]', SINK)
  .option('--json', 'print JSON lines')
  .action(lazily(async () => (await import('./stored.js')).listDead));
dead
  .command('replay')
  .description("send a sink's dead letters again, or those of all")
  .argument('[sink]', SINK)
  .action(lazily(async () => (await import('./stored.js')).replayDead));
dead
  .command('purge')
  .description("delete a sink's dead letters")
  .argument('<sink>', SINK)
  .action(lazily(async () => (await import('./stored.js')).purgeDead));

const backlog = program
  .command('backlog')
  .description('move or purge the backlog of a sink that was renamed or removed')
  .addHelpText(
    'after',
    examples(
      'topiclog backlog move keep/old keep/new',
      'topiclog backlog purge keep/old',
      'topiclog backlog purge retained:keep',
    ),
  );
backlog
  .command('move')
  .description("put one sink's backlog behind another's")
  .argument('<from>', SINK)
  .argument('<to>', `${SINK}, that is in the config`)
  .action(lazily(async () => (await import('./stored.js')).moveBacklog));
backlog
  .command('purge')
  .description('delete the records that a sink is still owed, or that a queue retains')
  .argument('<sink>', `${SINK}, or retained:<queue>`)
  .action(lazily(async () => (await import('./stored.js')).purgeBacklog));
