// The commands on stored records: `dead`, `backlog`, `pause` and `resume`.

import { isJsonObject } from '../json/compact.js';
import type { DeadLetter } from '../pipeline/backlogs.js';
import { isRetained } from '../spool/retaining.js';
import { formatCount } from '../support/units.js';
import { type ConfigOption, configIfValid } from './config-file.js';
import { print, readerReady, report } from './output.js';
import { acrossOwners, ask, askStatus, request } from './request.js';

const SHOWN_CHARACTERS = 300;

function asText({ time, sink, key, reason, line }: DeadLetter): string {
  const record = line.length > SHOWN_CHARACTERS ? `${line.slice(0, SHOWN_CHARACTERS)}…` : line;
  return [time, sink, key, reason, record].join('  ');
}

/** The record is set in unparsed, so that large integers keep their digits. */
function asJson({ line, ...letter }: DeadLetter): string {
  const record = isJsonObject(Buffer.from(line)) ? line.replace(/[\t\r]/g, ' ') : JSON.stringify(line);
  return `${JSON.stringify(letter).slice(0, -1)},"record":${record}}`;
}

export async function listDead(
  sink: string | undefined,
  options: ConfigOption & { json?: boolean },
): Promise<void> {
  // By sink. Each owner lists a sink's dead letters in the same order, so the next one's first ones are skipped.
  const printed = new Map<string, number>();
  await acrossOwners(async () => {
    const listed = new Map<string, number>();
    for await (const letters of request(options, 'deadLetters', sink ?? null)) {
      for (const letter of letters) {
        const position = (listed.get(letter.sink) ?? 0) + 1;
        listed.set(letter.sink, position);
        if (position <= (printed.get(letter.sink) ?? 0)) continue;
        printed.set(letter.sink, position);
        print(options.json ? asJson(letter) : asText(letter));
      }
      await readerReady();
    }
  });
  if (printed.size === 0) report.say('there are no dead letters');
}

async function whenDelivered(count: number, options: ConfigOption): Promise<string> {
  return count === 0 || (await askStatus(options)).running ? '' : '; the next run delivers them';
}

export async function replayDead(sink: string | undefined, options: ConfigOption): Promise<void> {
  const count = await ask(options, 'replayDead', sink ?? null);
  print(`put ${formatCount(count, 'dead letter')} back in line${await whenDelivered(count, options)}`);
}

export async function purgeDead(sink: string, options: ConfigOption): Promise<void> {
  print(`purged ${formatCount(await ask(options, 'purgeDead', sink), 'dead letter')} of ${sink}`);
}

export async function moveBacklog(from: string, to: string, options: ConfigOption): Promise<void> {
  const count = await ask(options, 'moveBacklog', from, to);
  print(`moved ${formatCount(count, 'record')} from ${from} to ${to}${await whenDelivered(count, options)}`);
}

export async function pause(sink: string, options: ConfigOption): Promise<void> {
  await ask(options, 'setPaused', sink, true);
  print(`paused ${sink}; its records wait until "topiclog resume ${sink}"`);
}

export async function resume(sink: string, options: ConfigOption): Promise<void> {
  await ask(options, 'setPaused', sink, false);
  print(`resumed ${sink}`);
}

export async function purgeBacklog(sink: string, options: ConfigOption): Promise<void> {
  print(`purged ${formatCount(await ask(options, 'purgeBacklog', sink), 'record')} of ${sink}`);
  if (isRetained(sink) && Object.values(configIfValid(options)?.queues ?? {}).some(({ alert }) => alert))
    report.say(
      "an alert's summary that is not yet sent keeps one record as its sample; purge again after its cooldown",
    );
}
