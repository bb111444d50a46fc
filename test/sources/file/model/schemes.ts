// How real loggers name and move their files.

export interface Scheme {
  /** The log's name, below the folder `logs`. */
  live: string;
  /** What a user may write in `paths`. */
  paths: string[];
  /** The name of the file that ended at rotation `serial`, from 1, and is now the `age`th newest, from 1. */
  rotated(serial: number, age: number): string;
  /** For a logger that renames nothing: the name of its `serial`th file. */
  next?(serial: number): string;
  /** A link that leads to the live file, seen from the project's folder. */
  link?: string;
  compression: ('none' | 'at once' | 'delayed')[];
  mayCopy?: boolean;
  /** Another program could use the same names, so without a known file among them the source may have to ask. */
  isAmbiguous?: boolean;
}

const two = (n: number) => String(n).padStart(2, '0');
const day = (n: number) => new Date(Date.UTC(2026, 11, 25 + n)).toISOString().slice(0, 10);
const digits = (n: number) => day(n).replaceAll('-', '');

const byName = { live: 'app.log', paths: ['logs/app.log', 'logs/app.log*'] };
const byExtension = { live: 'app.log', paths: ['logs/app.log', 'logs/*.log', 'logs/*.log*'] };
const logrotate = { compression: ['none', 'at once', 'delayed'], mayCopy: true } satisfies Partial<Scheme>;
const java = { compression: ['none', 'at once'] } satisfies Partial<Scheme>;
const numbered = (name: (serial: number) => string) => ({ live: name(1), rotated: name, next: name });

export const SCHEMES: Record<string, Scheme> = {
  logrotate: { ...byName, ...logrotate, rotated: (_, age) => `app.log.${age}` },
  'logrotate dateext': { ...byName, ...logrotate, rotated: (n) => `app.log-${digits(n)}` },
  'logrotate olddir': { ...byName, ...logrotate, rotated: (_, age) => `old/app.log.${age}` },
  'logrotate extension': {
    ...byExtension,
    ...logrotate,
    rotated: (_, age) => `app.${age}.log`,
    isAmbiguous: true,
  },
  kubelet: {
    live: 'pod/0.log',
    link: 'containers/web.log',
    paths: ['containers/*.log'],
    rotated: (n) => `pod/0.log.20270102-10${two(n)}00`,
    compression: ['delayed'],
  },
  docker: {
    live: 'c0ffee/c0ffee-json.log',
    paths: ['logs/*/*-json.log'],
    rotated: (_, age) => `c0ffee/c0ffee-json.log.${age}`,
    compression: ['none', 'at once'],
  },
  'winston tailable': { ...byExtension, ...java, rotated: (_, age) => `app${age}.log`, isAmbiguous: true },
  winston: {
    ...numbered((n) => `app${n - 1 || ''}.log`),
    ...java,
    paths: ['logs/app*.log', 'logs/app*.log*'],
  },
  'pino-roll': { ...numbered((n) => `app.${n}.log`), paths: ['logs/app.*.log'], compression: ['none'] },
  'pino-roll symlink': {
    ...numbered((n) => `app.${day(n >> 1)}.${n}.log`),
    link: 'logs/current.log',
    paths: ['logs/current.log'],
    compression: ['none'],
  },
  'log4j counter': { ...byExtension, ...java, rotated: (n) => `app-${n}.log`, isAmbiguous: true },
  'log4j dated': {
    ...byExtension,
    ...java,
    rotated: (n) => `${day(n >> 2).slice(0, 7)}/app-${day(n >> 2)}-${(n % 4) + 1}.log`,
  },
  'Logback window': { ...byExtension, ...java, rotated: (_, age) => `app.${age}.log`, isAmbiguous: true },
  'Logback dated': { ...byName, ...java, rotated: (n) => `app.log.${day(Math.floor(n / 12))}.${n % 12}` },
  'Python timed': { ...byName, rotated: (n) => `app.log.${day(n)}_03-00`, compression: ['none'] },
  lumberjack: { ...byExtension, ...java, rotated: (n) => `app-${day(n)}T10-04-05.000.log` },
};
