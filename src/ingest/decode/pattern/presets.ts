// The logs of common servers. Each pattern must match in time that grows with the line's length, and no faster.
import type { PresetName } from '../format.js';
import type { Rule } from './rules.js';

const { raw } = String;
const numbers = (...names: string[]): Rule['types'] =>
  Object.fromEntries(names.map((name) => [name, 'number']));

/** The inside of quotes. nginx writes a quote as \x22, and Apache as \". */
const QUOTED = raw`[^"\\]*(?:\\.[^"\\]*)*`;
const CLF_TIME = raw`\[(?<time>\d\d/\w{3}/\d{4}:[\d:.]+ [+-]\d{4}|\d{4}-\d\d-\d\dT[\w:.+-]+)\]`;
const STATUS = raw`(?<status>(?<level>\d)\d\d) (?<bytes>\d+|-)`;
/** A list of addresses, where the server logs X-Forwarded-For in the client's place. */
const CLIENT = '(?<client>[^ ,]+(?:, ?[^ ,]+)*)';
const VHOST = raw`(?<host>[^ :,]+)(?::(?<port>\d+))?`;
/** Anyone can send a user name, with spaces and brackets in it. It has no bare quote, so it ends before the request. */
const USER = raw`(?:""|(?<user>(?:[^"\\]|\\.)+?))`;
const REQUEST_LINE = raw`(?<method>[A-Z][A-Z_-]*) (?<path>[^ "\\]*(?:\\.[^ "\\]*)*)(?: (?<protocol>[A-Z]+/[\d.]+))?`;
const INGRESS_NGINX = raw`(?<requestBytes>\d+) (?<requestTime>[\d.]+) \[(?<upstreamName>[^ \]]*)\] \[[^ \]]*\] (?<upstream>[^ ]+) (?:\d+|-) (?<upstreamTime>[\d.]+|-) (?<upstreamStatus>\d+|-) (?<requestId>\w+)`;
const AFTER_AGENT = raw`(?: "(?<forwardedFor>-|[\da-fA-F]*[.:][\da-fA-F.:, ]*)")?(?: ${INGRESS_NGINX}| (?<requestTime>\d+\.\d{3})(?= |$))?`;
const AFTER_CLIENT = `${USER} ${CLF_TIME} "(?:${REQUEST_LINE}|(?<request>${QUOTED}))" ${STATUS}(?: "(?<referer>${QUOTED})" "(?<agent>${QUOTED})"${AFTER_AGENT})?(?: (?<extra>.*))?$`;

const ACCESS = [
  // Nearly every line is this case of the next pattern, and it is quicker to match.
  raw`^(?<client>[^ ,]+) - (?<user>[^ "]+) ${CLF_TIME} "(?<method>[A-Z]+) (?<path>[^ "\\]+) (?<protocol>HTTP/[\d.]+)" ${STATUS} "(?<referer>[^"\\]*)" "(?<agent>[^"\\]*)"(?: "-")?$`,
  `^(?:${VHOST} )??${CLIENT} - ${AFTER_CLIENT}`,
  `^${CLIENT} (?<ident>[^ ]+) ${AFTER_CLIENT}`,
];

const WEB_SERVER = {
  dashIsEmpty: true,
  types: numbers(
    ...'status bytes port pid tid connection requestBytes requestTime upstreamTime upstreamStatus'.split(' '),
  ),
  values: {
    level: {
      ...Object.fromEntries(Array.from('012346789', (digit) => [digit, 'info'])),
      ...Object.fromEntries(Array.from('12345678', (digit) => [`trace${digit}`, 'trace'])),
      4: 'warn',
      5: 'error',
    },
  },
};

const NGINX_ERROR = raw`^(?<time>\d{4}/\d\d/\d\d \d\d:\d\d:\d\d) \[(?<level>[a-z]+)\] (?<pid>\d+)#(?<tid>\d+): (?:\*(?<connection>\d+) )?`;
/** nginx escapes nothing here, so if a request holds this text too, no part of the line can be trusted as a field. */
const ONE_CLIENT = '(?!.*?, client: .*, client: )';
const NGINX_CONTEXT = raw`, client: (?<client>[^ ,]+), server: (?<server>[^ ,]*)(?:, request: "(?<method>[A-Z_-]+) (?<path>[^ ]+) (?<protocol>HTTP/[\d.]+)"(?:, subrequest: "(?<subrequest>[^"]*)")?(?:, upstream: "(?<upstream>[^ ]*)")?(?:, host: "(?<host>[^ ]*)")?(?:, referrer: "(?<referer>.*)")?)?$`;

const APACHE_ERROR = raw`^\[(?<time>\w{3} \w{3} [ \d]\d [\d:.]+ \d{4}|\d{4}-\d\d-\d\d [\d:.]+)\] \[(?:(?<module>[^ :\]]*):)?(?<level>\w+)\] (?:\[pid (?<pid>\d+)(?::tid (?<tid>\d+))?\] )?(?:(?<caller>[\w.]+\(\d+\)): )?(?:(?<cause>\((?:OS )?-?\d+\)[^:]*): )?(?:\[(?:client|remote) (?<client>[^ \]]{1,60}?)(?::\d+(?<=\..*|\d{4}))?\] )?(?<msg>(?:(?<code>AH\d{5}): )?.*)$`;

const POSTGRES_TIME = raw`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:\.\d+)? [\w+-]+`;
/** `log_line_prefix` as upstream and Debian have it, as pgBadger asks for it, and on Amazon RDS. */
const POSTGRES_PREFIXES = [
  raw` \[(?<pid>\d+)(?:-\d+)?\] (?:(?:\[unknown\]|(?<user>[^\n]{0,63}?))@(?:\[unknown\]|(?<database>[^@\n]{0,63}?)) )??`,
  raw` \[(?<pid>\d+)\]: (?:\[\d+-1\] )?(?:user=(?<user>[^,\n]*),db=(?<database>[^, \n]*)(?:,app=(?<application>[^,\n]*))?(?:,client=(?<client>[^ \n]*))? )?`,
  raw`:(?:(?<client>[^(\n]{1,255})\(\d+\)|\[local\])?:(?<user>[^@\n]{0,63})@(?<database>[^:\n]{0,63}):\[(?<pid>\d+)\]:`,
];
/** The further lines of a value start with a tab. */
const POSTGRES_TEXT = raw`.*(?:\n\t.*)*`;
/** In the order in which the server writes them, each on a line with the prefix again. */
const POSTGRES_PARTS = ['DETAIL', 'HINT', 'QUERY', 'CONTEXT', 'LOCATION', 'BACKTRACE', 'STATEMENT'];
/** A line's prefix, up to its first label. */
const BEFORE_PART = raw`\d(?:(?!:  ).){20,400}?`;
/** Matches each line that begins a record. */
export const POSTGRES_START = raw`^(?!\t|${BEFORE_PART}(?:${POSTGRES_PARTS.join('|')}):  )`;
const POSTGRES_MESSAGE = [
  raw`(?<level>LOG|ERROR|WARNING|FATAL|PANIC|NOTICE|INFO|DEBUG):  (?:(?<code>[\dA-Z]{2}\d[\dA-Z]\d|\d\dP\d\d): )?`,
  raw`(?<msg>(?:duration: (?<durationMs>[\d.]+) ms)?${POSTGRES_TEXT})`,
  ...POSTGRES_PARTS.map(
    (part) => raw`(?:\n${BEFORE_PART}${part}:  (?<${part.toLowerCase()}>${POSTGRES_TEXT}))?`,
  ),
].join('');

const SYSLOG_TIME = raw`(?<time>\w{3} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)?|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:?\d\d))`;
const SYSLOG_LEVEL = '(?<level>emerg|alert|crit|err|warn|warning|notice|info|debug)';

const rules = (patterns: string[], rest: Omit<Rule, 'pattern'>): Rule[] =>
  patterns.map((pattern) => ({ pattern, ...rest }));

export const PRESETS: Readonly<Record<PresetName, Rule[]>> = {
  nginx: [
    ...rules(ACCESS, { ...WEB_SERVER, escapes: 'backslash' }),
    ...rules(
      [`${NGINX_ERROR}${ONE_CLIENT}(?<msg>.*?)${NGINX_CONTEXT}`, `${NGINX_ERROR}(?<msg>.*)$`],
      WEB_SERVER,
    ),
  ],
  apache: rules([...ACCESS, APACHE_ERROR], { ...WEB_SERVER, escapes: 'backslash' }),
  postgres: rules(
    POSTGRES_PREFIXES.map((prefix) => `^(?<time>${POSTGRES_TIME})${prefix}${POSTGRES_MESSAGE}$`),
    { types: numbers('pid', 'durationMs'), values: { level: { LOG: 'info' } }, escapes: 'tab' },
  ),
  redis: rules(
    [
      raw`^(?<pid>\d+):(?<role>[MSCX]) (?<time>\d\d \w{3} (?:\d{4} )?[\d:.]+|\d{4}-[\dT:.+-]+) (?<level>[.*#-]) (?<msg>.*)$`,
      raw`^(?<pid>\d+):signal-handler \((?<time>\d+)\) (?<msg>.*)$`,
    ],
    {
      types: numbers('pid'),
      values: {
        level: { '.': 'debug', '-': 'debug', '*': 'info', '#': 'warn' },
        role: { M: 'master', S: 'replica', C: 'child', X: 'sentinel' },
      },
    },
  ),
  syslog: rules(
    // BusyBox writes the facility and level too.
    [
      raw`^${SYSLOG_TIME} (?<hostname>[^ ]*[^ :]) (?:(?<facility>[a-z]+\d?)\.${SYSLOG_LEVEL} )?(?:(?<app>[^ :[]+)(?:\[(?<pid>\d+)\])?:(?: |$))?(?<msg>.*)$`,
    ],
    { types: numbers('pid') },
  ),
};
