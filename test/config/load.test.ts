// biome-ignore-all lint/suspicious/noTemplateCurlyInString: configs use the same notation for variables
import { symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { loadConfig, parseConfig } from '../../src/config/load.js';
import { ConfigError } from '../../src/config/problems.js';
import { scratch } from '../support/index.js';

const QUEUES = `queues:
  keep:
    bindings: ["core.#"]
    sinks:
      file: { type: disk, path: logs/keep.log }
`;
const withSink = (options: string) => QUEUES.replace('type: disk, path: logs/keep.log', () => options);
const withBindings = (bindings: string) => QUEUES.replace(' ["core.#"]', () => bindings);
const withSources = (...sources: string[]) =>
  `sources:\n${sources.map((options, index) => `  s${index}: { ${options} }\n`).join('')}${QUEUES}`;

const read = (text: string) => parseConfig(text, 'c.yaml');

function problemsOf(load: () => unknown) {
  try {
    load();
    return [];
  } catch (error) {
    if (error instanceof ConfigError) return error.message.split('\n');
    throw error;
  }
}
const problems = (text: string) => problemsOf(() => read(text));

afterEach(() => void vi.unstubAllEnvs());

describe('loading', () => {
  test('a file in UTF-16 with a BOM, as PowerShell saves it, means the same', () => {
    const text = QUEUES.replace('keep.log', 'größe.log').replaceAll('\n', '\r\n');
    const little = Buffer.from(`\uFEFF${text}`, 'utf16le');
    const dir = scratch({ 'le.yaml': little, 'be.yaml': Buffer.from(little).swap16() });
    for (const name of ['le.yaml', 'be.yaml'])
      expect(loadConfig(join(dir, name)).queues).toEqual(read(text).queues);
  });

  test("a typo in one option hides no fault of the same part's files", () => {
    const text = withSources('type: file, paths: "logs/*.log", strtAt: end').replace(
      'logs/keep.log',
      '"{sytem}.log", maxFiles: 0 }\n      loop: { type: disk, path: logs/a.log, rotat: {}',
    );
    expect(problems(text)).toEqual(
      [/"strtAt"/, /unknown placeholder \{sytem\}/, /too small/, /would loop/, /"rotat"/].map((pattern) =>
        expect.stringMatching(pattern),
      ),
    );
  });

  test("a file's paths and spool start at its folder", () => {
    const dir = scratch({ 'etc/app.yaml': QUEUES });
    expect(loadConfig(join(dir, 'etc/app.yaml'))).toMatchObject({
      file: join(dir, 'etc/app.yaml'),
      baseDir: join(dir, 'etc'),
      spool: { dir: join(dir, 'etc/.topiclog/app.yaml'), maxSize: 8 * 1024 ** 3 },
    });
  });

  test('an object must name its spool, and is left unchanged', () => {
    const given = { ...parse(QUEUES), spool: { dir: 'spool', maxSize: '1MB' } };
    const before = structuredClone(given);
    expect(loadConfig(given).spool).toMatchObject({ dir: join(process.cwd(), 'spool'), maxSize: 1e6 });
    expect(given).toEqual(before);
    expect(problemsOf(() => loadConfig(parse(QUEUES)))).toEqual([expect.stringContaining('no spool.dir')]);
  });

  test('a missing file, a huge one or a folder is named', () => {
    const dir = scratch();
    expect(() => loadConfig(join(dir, 'no.yaml'))).toThrow(/no\.yaml: there is no such config file/);
    expect(() => read('{}\n'.repeat(2e6))).toThrow(/at most 4 MiB; is this a log/);
    expect(() => loadConfig(dir)).toThrow(/this is a folder/);
  });

  test('the fingerprint follows the meaning, not the wording', () => {
    const { fingerprint } = read(`spool: { maxSize: 1MB }\n${QUEUES}`);
    const reworded = `# note\n${QUEUES}spool: { maxSize: 1000kb }\ntests: [{ key: a, queues: [] }]`;
    expect(read(reworded).fingerprint).toBe(fingerprint);
    expect(read(`spool: { maxSize: 2MB }\n${QUEUES}`).fingerprint).not.toBe(fingerprint);
  });

  test('all problems come at once, in the order of the file', () => {
    expect(
      problems(`queues:
  keep:
    bindings: [*.error.*]
    ttl: soon
    sinks:
      a: { type: disk, pth: a.log }
      b: { type: disk, path: b.log }
      c: { type: disk, path: ./b.log }
unrouted: kepe
`),
    ).toEqual([
      'c.yaml:3:16: in YAML a leading * starts an alias; write "*.error.*" in quotes',
      expect.stringMatching(/^c.yaml:4:10: queues.keep.ttl: "soon" is not a duration/),
      'c.yaml:6:24: unknown option "pth"; did you mean "path"?',
      expect.stringMatching(/^c.yaml:8:30: sinks keep\/b and keep\/c write the same file; /),
      'c.yaml:9:11: unknown queue "kepe"; did you mean "keep"?',
    ]);
  });
});

describe('a config as people type it', () => {
  test.each([
    ['a BOM and CRLF', `\uFEFF${QUEUES.replaceAll('\n', '\r\n')}`],
    ['CR alone', QUEUES.replaceAll('\n', '\r')],
    ['document markers', `---\n${QUEUES}...\n`],
    ['JSON with tabs', JSON.stringify({ $schema: 'x', ...parse(QUEUES) }, null, '\t')],
    ['one binding for a list', withBindings(' core.#')],
    ['comments among the bindings', withBindings(' # what to keep\n      #- old.*\n      - core.# #\n')],
    ['empty sections', `spool:\nsources:\nredact:\nadmin:\ntests:\n${QUEUES}`],
    ['a comment in another encoding', `# caf\uFFFD\n${QUEUES}`],
    ['anchors and merge keys', `x-disk: &disk { type: disk }\n${withSink('<<: *disk, path: logs/keep.log')}`],
    ['an outright null', `${QUEUES}unrouted: null`],
    ['keywords in capitals', `${withSink('type: Disk, path: logs/keep.log')}    delivery: EACH`],
    ['"no" for false', withSink('type: disk, path: logs/keep.log, includeKey: no')],
    ['a number in quotes', withSink('type: disk, path: logs/keep.log, maxFiles: "256"')],
  ])('%s', (_, text) => {
    expect(read(text)).toEqual({ ...read(QUEUES), textHash: expect.any(String) });
  });

  test('text that looks like a number keeps its spelling', () => {
    const { sources } = read(withSources('type: http, listen: 80, token: 007, defaults: { system: 1.10 }'));
    expect(sources.s0).toMatchObject({ token: '007', defaults: { system: '1.10' } });
  });

  test.each([
    ['logs/{system}.log', 'logs/{system}.log'],
    ['{system}.log', '{system}.log'],
    ['~/app.log', join(homedir(), 'app.log')],
  ])('the path %s needs no quotes', (typed, path) => {
    expect(read(withSink(`type: disk, path: ${typed}`)).queues.keep.sinks.file).toMatchObject({ path });
  });

  test("braces in a field's name are kept", () => {
    const { sources } = read(withSources('type: stdin, addFields: { "{OriginalFormat}": a }'));
    expect(sources.s0.addFields).toEqual({ '{OriginalFormat}': 'a' });
  });

  test('one anchor serves hundreds of queues', () => {
    const queues = Array.from({ length: 300 }, (_, n) => `  q${n}: { sinks: { out: *out } }\n`);
    const config = read(`x-out: &out { type: console }\nqueues:\n${queues.join('')}`);
    expect(config.queues.q299.sinks.out.type).toBe('console');
  });

  test.each([
    ['', /1:1: the config is empty/],
    ['{"level":30}\n{"level":40}\n', /2:1: bad YAML/],
    [`\`\`\`yaml\n${QUEUES}\`\`\``, /1:1: this is a Markdown fence/],
    [`// ours\n${QUEUES}`, /1:1: a comment starts with #/],
    [`spool: { dir: "" }\n${QUEUES}`, /1:10: spool.dir: it is empty/],
    ['hello', /1:1: this is not a config/],
    ['queues:', /the config has no "queues"/],
    ['queues: {}', /1:1: there are no queues/],
    ['queues: { a: { sinks: {} } }', /1:16: queue "a" has no sinks/],
    [withBindings(' #'), /3:15: in YAML a leading # starts a comment; write "#" in quotes/],
    [withBindings(' [#]'), /3:16: .*write "#" in quotes/],
    [withBindings('\n      - #.error'), /4:9: .*write "#.error" in quotes/],
    [withBindings(' [\n      a.b,\n      #.error,\n      c]'), /5:7: .*write "#.error" in quotes/],
    [withBindings('\n      - # all'), /bindings\[0\] has no value; give one, in quotes if it starts with #/],
    [withBindings(' *'), /3:15: .*write "\*" in quotes/],
    [withBindings(' *errors'), /3:15: .* no anchor of its name/],
    [withBindings(' [“core.#”]'), /3:16: YAML does not take curly quotes/],
    [QUEUES.replaceAll('  ', '\t'), /2:1: YAML does not take tabs/],
    [QUEUES.replaceAll('  ', '\u00A0 '), /2:1: this is a no-break space/],
    [Buffer.from(`\uFEFF${QUEUES}`, 'utf16le').toString(), /1:1: .*UTF-16.*save the file as UTF-8/],
    [withSink('type: disk, path: caf\uFFFD.log'), /5:36: this is not UTF-8/],
    [withSink('type: disk, path: "C:\\logs"'), /5:36: .*use 'single quotes'/],
    [withSink('type: disk, path: a, path: b'), /5:36: "path" is given twice/],
    [`${QUEUES}---\n${QUEUES}`, /6:1: a second YAML document/],
    [`${QUEUES}admin: { listen: 80, password: !secret }`, /6:32: .*put the value in quotes/],
    [`${QUEUES}admin:\n  listen: 80\n  password: #1`, /8:3: admin.password has no value/],
    [withSink('type: file, path: a'), /5:21: unknown type "file"; did you mean "disk"\?/],
    [withSink('type: kafka'), /unknown type "kafka"; use one of: disk, console, http/],
    [withSink('tpye: console'), /5:15: unknown option "tpye"; did you mean "type"\?/],
    [withSink('path: a'), /5:7: queues.keep.sinks.file has no type/],
    [withSink('type: disk'), /5:7: queues.keep.sinks.file has no "path"; add it/],
    [withSink('type: disk, path:a.log'), /unknown option "path:\.\.\."; write "path: " and then/],
    [withSink('type: console, include_key: true'), /did you mean "includeKey"\?/],
    [withSink('type: console, stream: sterr'), /"sterr" is not a choice; did you mean "stderr"\?/],
    [withSink('type: console, includeKey: maybe'), /expected true or false, not text/],
    [withSink('type: console, bindings: [a]'), /it belongs in queues.keep: indent it less/],
    [withSink('type: disk, path: a, maxFiles: 0'), /0 is too small; make it at least 1/],
    [withSink('type: disk, path: "{sytem}.log"'), /5:33: unknown placeholder \{sytem\}/],
    ['queues: { a: { sinks: { type: console } } }', /each of the sinks needs a name/],
    ['queues: { a: { sinks: [{ type: console }] } }', /expected a mapping .*, not a list/],
    [QUEUES.replace('keep:', 'a/b:'), /2:3: bad name "a\/b"/],
    [`inputs: {}\n${QUEUES}`, /1:1: unknown option "inputs"; did you mean "sources"\?/],
    [`x-a: &a { type: console, steam: x }\n${withSink('<<: *a')}`, /1:26: unknown option "steam"/],
    [`${QUEUES}tests: [{ queues: [] }]`, /6:9: tests\[0\]: give it a "key" or a "record"/],
    [`${QUEUES}"\\e[2J": 1`, /unknown option "\\u001b\[2J"/],
    [`key: &a { b: *a }\n${QUEUES}`, /holds itself|anchors and aliases/],
  ])('%j is told its one fault', (text, problem) => {
    expect(problems(text)).toEqual([expect.stringMatching(problem)]);
  });

  test('aliases that multiply are refused', () => {
    const layers = Array.from({ length: 30 }, (_, n) => `x-${n + 1}: &a${n + 1} [*a${n}, *a${n}]\n`);
    expect(problems(`x-0: &a0 [1]\n${layers.join('')}${QUEUES}`)).toEqual([expect.stringMatching(/alias/)]);
  });

  test('any damage to a config gives a config or placed problems', () => {
    const text = withSources('type: http, listen: 8080', 'type: file, paths: ["in/*.log"]');
    const piece = fc.constantFrom(...'*#&!:-{}[],"\'\n\t |>$?%@', '${', '<<: ', '__proto__: ', 'null', '');
    const edits = fc.array(fc.tuple(fc.nat(text.length), fc.nat(8), piece), { minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(edits, (list) => {
        const damaged = list.reduce((s, [at, cut, put]) => s.slice(0, at) + put + s.slice(at + cut), text);
        for (const problem of problems(damaged)) expect(problem).toMatch(/^c\.yaml:[1-9]\d*:[1-9]\d*: \S/);
      }),
      { seed: 1, numRuns: 2000 },
    );
  });

  test('well-written YAML means what it means to a plain parser', () => {
    const value = fc.string({ unit: fc.constantFrom(...'a*#{}[],:- \n"\'&!é'), minLength: 1 });
    fc.assert(
      fc.property(value, (password) => {
        const text = QUEUES + stringify({ admin: { listen: 80, password } });
        expect(read(text).admin?.password).toBe(parse(text).admin.password);
      }),
      { seed: 1, numRuns: 1000 },
    );
  });
});

describe('variables', () => {
  test('they serve as text, numbers and booleans, also in flow lists', () => {
    for (const [name, value] of Object.entries({ DIR: 'a, b: #c', N: '007', ON: 'true', SYSTEM: 'core' })) {
      vi.stubEnv(name, value);
    }
    const sink = 'type: disk, path: ${DIR}/${N}, maxFiles: ${N}, includeKey: "${ON}"';
    const { keep } = read(withSink(sink).replace('"core.#"', () => '${SYSTEM}.#, ${N}')).queues;
    expect(keep.bindings).toEqual(['core.#', '007']);
    expect(keep.sinks.file).toMatchObject({ path: 'a, b: #c/007', maxFiles: 7, includeKey: true });
  });

  test('where any value fits, quotes decide between text and number', () => {
    vi.stubEnv('N', '500');
    const { sources } = read(withSources('type: stdin, addFields: { a: ${N}, b: "${N}", c: ${N}-1 }'));
    expect(sources.s0.addFields).toEqual({ a: 500, b: '500', c: '500-1' });
  });

  test.each([
    ['${UNSET:-logs/{system}.log}', 'logs/{system}.log'],
    ['${EMPTY:-a}', 'a'],
    ['a${EMPTY-b}', 'a'],
    ['${UNSET:-${SET}}', '${EMPTY}'],
    ['"$${SET} $SET"', '${SET} $SET'],
  ])('%s gives %s', (typed, password) => {
    vi.stubEnv('EMPTY', '');
    vi.stubEnv('SET', '${EMPTY}');
    expect(read(`${QUEUES}admin: { listen: 80, password: ${typed} }`).admin).toMatchObject({ password });
  });

  test('an unset or malformed one is one error', () => {
    expect(problems(`spool: { maxSize: \${UNSET}, dir: "\${a b}" }\n${QUEUES}`)).toEqual([
      'c.yaml:1:19: the variable UNSET is not set; set it, or give a default with ${UNSET:-value}',
      expect.stringMatching(/^c.yaml:1:34: this is no variable/),
    ]);
  });

  test.each(['hunter2', 'a"b\\c', 'x', '98765'])('no error shows the value %s', (secret) => {
    vi.stubEnv('SECRET', secret);
    const text = `${withSink('type: console, stream: ${SECRET}, ttl: "${SECRET}"')}unrouted: \${SECRET}`;
    expect(problems(text)).toEqual(Array(3).fill(expect.stringMatching(/ "?\$\{SECRET\}"?[ ;]/)));
  });
});

describe('conflicts', () => {
  test.each([
    [withSources('type: file, paths: "logs/*.log"'), /keep\/file writes a file that sources.s0 reads/],
    [withSources('type: file, paths: "./x/../**/*.log"'), /records would loop/],
    [withSources('type: file, paths: logs/web.log').replace('keep.log', '{system}.log'), /would loop/],
    [withSources('type: file, paths: "logs/*.log"').replace('keep.log', '{date}.log'), /would loop/],
    [`spool: { dir: in/spool }\n${withSources('type: file, paths: "in/**"')}`, /the spool's own files/],
    [`spool: { dir: logs }\n${QUEUES}`, /writes inside the spool's folder/],
    [withSources('type: stdin', 'type: stdin'), /3:15: sources.s0 reads stdin already/],
    [withSources('type: tcp, listen: 80', 'type: syslog, listen: "0.0.0.0:80"'), /s0 listens on port 80/],
    [`${withSources('type: tcp, listen: 80')}admin: { listen: "localhost:80" }`, /s0 listens on port 80/],
    [`${QUEUES}admin: { listen: "0.0.0.0:80" }`, /6:1: admin listens beyond loopback with no password/],
    [`spool: { maxSize: 8 }\n${QUEUES}`, /1:19: spool.maxSize is only 8 B/],
    [withSink('type: console, retry: { min: 1m, max: 1s }'), /retry.min is longer than retry.max/],
    [withSink('type: console, ttl: 0s'), /a ttl of 0 lets no record through/],
    [`${withSink('type: console, ttl: 1h')}    delivery: shared`, /one backlog; put ttl on the queue/],
  ])('%j', (text, problem) => {
    expect(problems(text)).toEqual([expect.stringMatching(problem)]);
  });

  test.each([
    withSources('type: file, paths: "logs/*.log", exclude: "logs/keep.*"'),
    withSources('type: file, paths: ["*.log", "logs/*.ndjson"]'),
    withSources('type: syslog, listen: 514', 'type: syslog, listen: 514, protocol: udp'),
    withSources('type: tcp, listen: 0', 'type: tcp, listen: 0'),
    `${withSink('type: disk, path: /dev/null')}      other: { type: disk, path: /dev/null }`,
  ])('%j has none', (text) => {
    expect(problems(text)).toEqual([]);
  });

  test('a name in "exclude" holds under a dot-folder too', () => {
    const text = withSources('type: file, paths: "logs/*.log", exclude: keep.log');
    expect(() => loadConfig(join(scratch({ '.etc/c.yaml': text }), '.etc/c.yaml'))).not.toThrow();
  });

  test('a linked folder hides no conflict, nor do glob characters in the base folder', () => {
    const text = withSources('type: file, paths: "in/*.log"');
    const dir = join(scratch({ '[x]/logs/keep.log': '', '[x]/c.yaml': text }), '[x]');
    symlinkSync('logs', join(dir, 'in'));
    expect(() => loadConfig(join(dir, 'c.yaml'))).toThrow(/records would loop/);
  });
});
