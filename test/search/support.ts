import { expect } from 'vitest';
import { stringify } from 'yaml';
import { loadConfig } from '../../src/config/load.js';
import type { Gap, Matches, SearchControl } from '../../src/search/matches.js';
import { parseQuery, type QueryText } from '../../src/search/query.js';
import { searchRetained } from '../../src/search/retained.js';
import { runCli, scratch } from '../support/index.js';

export const RETAINS_ALL = { bindings: ['#'], retain: { for: '1d' } };

/** Runs a search to its end. */
export async function collect(search: (control: SearchControl) => AsyncIterable<Matches>, after?: number) {
  const gaps: Gap[] = [];
  const found = [];
  for await (const matches of search({ onGap: (gap) => gaps.push(gap), after })) {
    for (let index = 0; index < matches.count; index++) {
      found.push({
        line: matches.bytes.toString('utf8', matches.offset(index), matches.offset(index + 1) - 1),
        key: matches.key(index),
        id: matches.id(index),
        time: matches.time(index),
        level: matches.level(index),
        position: matches.position(index),
      });
    }
  }
  const lines = found.map(({ line }) => line);
  return { found, gaps, lines, records: lines.map((line) => JSON.parse(line)) };
}

/** A folder whose spool has taken `input` under `config`. */
export async function retaining(input: string, config: object = { queues: { all: RETAINS_ALL } }) {
  const cwd = scratch({
    'in.log': input,
    'topiclog.yaml': stringify(config, { aliasDuplicateObjects: false }),
  });
  expect(await runCli(['run', '--once', 'in.log'], { cwd })).toMatchObject({ code: 0 });
  const loaded = loadConfig(`${cwd}/topiclog.yaml`);
  return {
    cwd,
    /** With `later`, as if the config had been changed to that. */
    search(text: QueryText = {}, later?: object, after?: number) {
      const now = later ? loadConfig({ ...later, spool: { dir: loaded.spool.dir } } as never) : loaded;
      return collect((control) => searchRetained(now, parseQuery(text), control), after);
    },
  };
}
