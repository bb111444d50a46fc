// The fields in which loggers put a record's level, time and message, each list in the order of trying.

const names = (text: string): string[] => text.split(/\s+/);

export const COMMON_TIME_FIELDS = names('time @timestamp timestamp ts @t asctime datetime Timestamp');

/** These are a record's time only beside another field, since they may as well be a booking's or a birthday. */
export const TIMES_BESIDE: Readonly<Record<string, string>> = {
  start_time: 'response_flags', // Envoy
  eventTime: 'eventSource', // CloudTrail
  t: 'lvl', // log15
  T: 'L', // zap's development keys
  date: 'log', // Fluent Bit
};

export const TIME_FIELDS = [
  ...COMMON_TIME_FIELDS,
  't.$date', // MongoDB
  ...names('_SOURCE_REALTIME_TIMESTAMP __REALTIME_TIMESTAMP'), // journalctl
  ...names('time_iso8601 time_local msec'), // nginx
  ...names('timeUnixNano time_unix_nano observedTimeUnixNano observed_timestamp'), // OpenTelemetry
  ...names('timeMillis instant'), // log4j 2
  'record.time.timestamp', // loguru
  '_meta.date', // tslog
  'StartUTC', // Traefik
  'requestReceivedTimestamp', // Kubernetes' audit log
  ...names('Time TimeStamp timeStamp TIMESTAMP _time log_time'),
  ...Object.keys(TIMES_BESIDE),
  'syslog.time', // The header's, where a syslog message has a `time` of its own that is none
];

/** Times that are an object of seconds and nanoseconds: Google Cloud's and log4j 2's. */
export const SPLIT_TIMES: Readonly<Record<string, readonly [string, string]>> = {
  timestamp: ['timestamp.seconds', 'timestamp.nanos'],
  instant: ['instant.epochSecond', 'instant.nanoOfSecond'],
};

export const MESSAGE_FIELDS = [
  ...names('msg message @m @mt event Message'),
  'MESSAGE', // journalctl
  '@message', // Vault and Terraform
  'short_message', // GELF
  ...names('RenderedMessage MessageTemplate'), // Serilog
  'fields.message', // Rust's tracing
  'record.message', // loguru
  ...names('Body body.stringValue body'), // OpenTelemetry
  ...names('textPayload _msg M log'), // Google Cloud, VictoriaLogs, zap's development keys, Fluent Bit
];

/** Fields whose value is a level in any logger's spelling, or one of the user's own. */
export const LEVEL_FIELDS = [
  ...names('level levelname level_name severity log.level lvl @l Level LogLevel severityText severity_text'),
  ...names('@level loglevel log_level logLevel levelName Severity SeverityText LEVEL'),
  ...names('record.level.name level.levelStr _meta.logLevelName'), // loguru, log4js and tslog
];

/** A field that gives a level only by these values. */
interface Dialect {
  /** For each level, what the whole value matches. */
  values: Readonly<Record<string, RegExp>>;
  /** The record must have one of these fields too, since others use the name for other things. */
  beside?: readonly string[];
}

const OPEN_TELEMETRY = {
  trace: /^[1-4]$/,
  debug: /^[5-8]$/,
  info: /^(9|1[0-2])$/,
  warn: /^1[3-6]$/,
  error: /^(1[7-9]|20)$/,
  fatal: /^2[1-4]$/,
};
const HTTP_STATUS = { warn: /^4\d\d$/, error: /^5\d\d$/ };

/** Tried after LEVEL_FIELDS. */
export const DIALECTS: Readonly<Record<string, Dialect>> = {
  // journalctl
  PRIORITY: { values: { fatal: /^[0-2]$/, error: /^3$/, warn: /^4$/, info: /^[56]$/, debug: /^7$/ } },
  // PostgreSQL
  error_severity: {
    values: {
      debug: /^DEBUG/,
      info: /^(LOG|INFO|NOTICE)$/,
      warn: /^WARNING$/,
      error: /^ERROR$/,
      fatal: /^(FATAL|PANIC)$/,
    },
  },
  // MongoDB
  s: {
    values: { debug: /^D\d?$/, info: /^I$/, warn: /^W$/, error: /^E$/, fatal: /^F$/ },
    beside: ['t.$date'],
  },
  // zap's development keys
  L: {
    values: {
      debug: /^DEBUG$/,
      info: /^INFO$/,
      warn: /^WARN$/,
      error: /^ERROR$/,
      fatal: /^(D?PANIC|FATAL)$/,
    },
  },
  // Python
  levelno: { values: { debug: /^1\d$/, info: /^2\d$/, warn: /^3\d$/, error: /^4\d$/, fatal: /^5\d$/ } },
  severityNumber: { values: OPEN_TELEMETRY },
  severity_number: { values: OPEN_TELEMETRY },
  SeverityNumber: { values: OPEN_TELEMETRY },
  // The access logs of nginx and Envoy
  status: { values: HTTP_STATUS, beside: names('time_iso8601 time_local remote_addr') },
  response_code: { values: HTTP_STATUS, beside: ['response_flags'] },
};

export const DIALECT_FIELDS = Object.entries(DIALECTS).flatMap(([name, { beside = [] }]) => [
  name,
  ...beside,
]);
