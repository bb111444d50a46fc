// What is valid in a config but probably not what its writer meant.

import { accessSync, constants } from 'node:fs';
import { resolve } from 'node:path';
import { writesTo } from '../../sinks/disk/paths.js';
import { type Condition, parseWhere, testsIn } from '../conditions/where.js';
import { TopicExchange } from '../exchange/topic-exchange.js';
import { stepsIn } from '../ingest/steps/preload.js';
import { keyWordNames, wordRules } from '../record/key.js';
import { Levels } from '../record/levels.js';
import { retainableBytes } from '../spool/retaining.js';
import { type Path, valueAt } from '../support/data.js';
import { describeError } from '../support/text.js';
import { formatSize } from '../support/units.js';
import { outputsOf, sinksOf } from './endpoints.js';
import { findIneffective } from './ineffective.js';
import { sinkType } from './plugins.js';
import { nearest, type Problem, quote, unknownName } from './problems.js';
import type { Config } from './schema.js';

export function findWarnings(config: Config): Problem[] {
  return [
    ...unboundLevels(config),
    ...idleBindings(config),
    ...unrankedLevels(config),
    ...queueMistakes(config),
    ...retainMistakes(config),
    ...unusedDefaults(config),
    ...findIneffective(config),
    ...overlappingPaths(config),
    ...unreadableFiles(config),
    ...sinkWarnings(config),
  ];
}

function matches(patterns: readonly string[], key: string): boolean {
  const exchange = new TopicExchange<true>();
  for (const pattern of patterns) exchange.bind(pattern, true);
  return exchange.route(key).length > 0;
}

const levelsOf = (config: Config): Levels =>
  new Levels(Object.assign({}, ...[config, ...Object.values(config.sources)].map(({ levels }) => levels)));

function* unboundLevels(config: Config): Generator<Problem> {
  if (config.unrouted !== undefined) return;
  const bindings = Object.values(config.queues).flatMap((queue) => queue.bindings);
  const rules = wordRules(config.key, { key: {}, defaults: {} });
  const keyOf = (level: string): string =>
    rules.map((rule) => (rule.name === 'level' ? level : (rule.preset ?? rule.lastResort))).join('.');
  const unbound = levelsOf(config).names.filter(
    (level) => !matches(bindings, keyOf(level)) && !bindings.some((each) => each.split('.').includes(level)),
  );
  if (unbound.length === 0) return;
  const cause = `nothing binds the level${unbound.length > 1 ? 's' : ''} ${unbound.join(', ')}`;
  const example = keyOf(unbound[unbound.length - 1]);
  yield {
    path: ['queues'],
    message: `${cause}, so a record such as ${example} is discarded; add a binding, or an "unrouted" queue`,
  };
}

/** Gives a function that tells why a binding would match no key of this config, if so. */
export function bindingFaults(config: Config): (binding: string) => string | undefined {
  const sourceKeys = Object.values(config.sources).map((source) => source.key);
  const shapes = [{}, ...sourceKeys].map((key) => keyWordNames({ ...config.key, ...key }));
  const levels = levelsOf(config);
  return (binding) => {
    // A test that it passes shows that it is meant for keys which senders give outright.
    if (config.tests.some(({ key }) => key !== undefined && matches([binding], key))) return undefined;
    const fault = bindingFault(binding, shapes, levels);
    return fault && `${quote(binding)} ${fault}`;
  };
}

function* idleBindings(config: Config): Generator<Problem> {
  const faultOf = bindingFaults(config);
  for (const [name, { bindings }] of Object.entries(config.queues)) {
    for (const [index, binding] of bindings.entries()) {
      const message = faultOf(binding);
      if (message) yield { path: ['queues', name, 'bindings', index], message };
    }
  }
}

/** `shapes` has the names of the words of each kind of key that is built. */
function bindingFault(binding: string, shapes: string[][], levels: Levels): string | undefined {
  const words = binding.split('.');
  if (/[\s,|]/.test(binding)) return 'is one pattern, blanks and commas included; put several in a list';
  if (words.includes('')) return 'has an empty word, which no built key has; check its dots';
  if (words.some((word) => word.length > 1 && /[*#]/.test(word))) {
    return 'has * or # inside a word, where they are plain characters; each must stand alone between dots';
  }

  const needed = words.filter((word) => word !== '#').length;
  if (!shapes.some(({ length }) => (words.includes('#') ? needed <= length : needed === length))) {
    const shape = shapes[0].join('.');
    if (needed > shapes[0].length) return `is too long for the built keys, ${shape}; "key:" adds words`;
    const meant = needed === 1 && levels.known(binding) ? `*.${levels.known(binding)}.#` : `${binding}.#`;
    return `is too short for the built keys, ${shape}; did you mean ${quote(meant)}?`;
  }

  if (levels.names.includes(words[0])) {
    return `has a level where keys have the system; did you mean "*.${words[0]}.#"?`;
  }
  const level = words[0] === '#' ? undefined : words[1];
  if (level === undefined || level === '*' || level === '#') return undefined;
  const meant = levels.known(level) ?? nearest(level, levels.names) ?? levels.name(level) ?? level;
  if (meant === level) return undefined;
  return `has a level that keys spell otherwise; did you mean ${quote(words.with(1, meant).join('.'))}?`;
}

/** No error, since a pino logger brings level names of its own. */
function* unrankedLevels(config: Config): Generator<Problem> {
  const conditions = [
    ...Object.entries(config.queues).map(([name, { where }]) => ({ path: ['queues', name, 'where'], where })),
    ...stepsIn(config).flatMap(({ path, step }) =>
      (['when', 'drop'] as const).map((option) => ({ path: [...path, option], where: step[option] })),
    ),
  ];
  for (const { path, where } of conditions) {
    for (const message of where
      ? unrankedIn(
          parseWhere(where, () => {}),
          config,
        )
      : [])
      yield { path, message };
  }
}

/** Tells of each comparison with a level that has no place among the config's. */
export function* unrankedIn(condition: Condition, config: Config): Generator<string> {
  const levels = levelsOf(config);
  for (const { field, operator, operand } of testsIn(condition)) {
    if (field !== 'level' || !/^(gt|lt)e?$/.test(operator) || typeof operand !== 'string') continue;
    const level = levels.name(operand);
    if (level === undefined || levels.rank(level) !== undefined) continue;
    yield `no record passes "${operator}" on an ${unknownName('level', operand, levels.names)}`;
  }
}

function* queueMistakes(config: Config): Generator<Problem> {
  for (const [name, queue] of Object.entries(config.queues)) {
    const path = ['queues', name];
    if (queue.bindings.length === 0 && name !== config.unrouted) {
      const fix = queue.where
        ? '"where" needs them too: add bindings: ["#"]'
        : 'add some, or make it "unrouted"';
      yield { path, message: `nothing reaches queue ${quote(name)}, which has no bindings; ${fix}` };
    }
    if (queue.delivery !== 'each' && Object.keys(queue.sinks).length === 1) {
      yield {
        path: [...path, 'delivery'],
        message: `${queue.delivery} changes nothing with one sink; add another`,
      };
    }
    for (const [sinkName, sink] of Object.entries(queue.sinks)) {
      const { maxSize, overflow } = { ...queue, ...sink };
      const placeOf = (option: string): Path => [
        ...path,
        ...(option in sink ? ['sinks', sinkName] : []),
        option,
      ];
      if (overflow !== undefined && overflow !== 'block' && maxSize === undefined) {
        yield { path: placeOf('overflow'), message: 'overflow acts at maxSize, which is not set; add it' };
      }
      if (maxSize !== undefined && maxSize >= config.spool.maxSize) {
        const cause = `the whole spool (${formatSize(config.spool.maxSize)}) fills before this maxSize is reached`;
        yield { path: placeOf('maxSize'), message: `${cause}; lower it, or raise spool.maxSize` };
      }
    }
  }
}

function* retainMistakes({ queues, spool, unrouted }: Config): Generator<Problem> {
  const room = retainableBytes(spool.maxSize);
  for (const [name, queue] of Object.entries(queues)) {
    if ((queue.retain?.size ?? 0) > room) {
      const cause = `a spool of ${formatSize(spool.maxSize)} retains at most ${formatSize(room)}`;
      yield {
        path: ['queues', name, 'retain', 'size'],
        message: `${cause}; lower this size, or raise spool.maxSize`,
      };
    }
    if (Object.keys(queue.sinks).length > 0) continue;
    if (unrouted && queues[unrouted].bindings.length === 0 && queue.bindings.includes('#') && !queue.where) {
      const cause = `queue ${quote(name)} takes every record, so none is left for ${quote(unrouted)}`;
      yield {
        path: ['unrouted'],
        message: `${cause}; give that one bindings, or put "retain" on each queue`,
      };
    }
    for (const option of (['ttl', 'maxSize', 'overflow'] as const).filter(
      (each) => queue[each] !== undefined,
    )) {
      const message = `${option} limits the backlogs of sinks, and this queue has none; use retain.for or retain.size`;
      yield { path: ['queues', name, option], message };
    }
  }
}

function* unusedDefaults(config: Config): Generator<Problem> {
  for (const [name, source] of Object.entries(config.sources)) {
    const words = keyWordNames({ ...config.key, ...source.key });
    for (const word of Object.keys(source.defaults).filter((each) => !words.includes(each))) {
      const path = ['sources', name, 'defaults', word];
      yield { path, inName: true, message: unknownName('word of the key', word, words) };
    }
  }
}

function* overlappingPaths(config: Config): Generator<Problem> {
  const outputs = outputsOf(config);
  for (const { id, at, path } of outputs.filter((each) => each.path.includes('{'))) {
    const writes = writesTo({ path }, config.baseDir);
    const other = outputs.find((each) => writes(resolve(config.baseDir, each.path)));
    if (!other) continue;
    const message = `some key would make sink ${id} write the file of ${other.id}; give it a folder of its own`;
    yield { path: at, message };
  }
}

function* unreadableFiles(config: Config): Generator<Problem> {
  const sources = Object.keys(config.sources).map((name) => ['sources', name]);
  for (const owner of [['admin'], ...sources, ...sinksOf(config).map(({ path }) => path)]) {
    for (const path of ['ca', 'cert', 'key'].map((option) => [...owner, 'tls', option])) {
      const file = valueAt(config, path);
      try {
        if (typeof file === 'string') accessSync(resolve(config.baseDir, file), constants.R_OK);
      } catch (error) {
        // The message leaves the value out, since it may be a key itself, given in the place of its file.
        yield {
          path,
          message: `tls.${String(path.at(-1))} must name a readable file: ${describeError(error).split(',')[0]}`,
        };
      }
    }
  }
}

function* sinkWarnings(config: Config): Generator<Problem> {
  for (const { path, sink } of sinksOf(config)) {
    const { option, message } = sinkType(sink).warning?.(sink, config.baseDir) ?? {};
    if (option && message) yield { path: [...path, option], message };
  }
}
