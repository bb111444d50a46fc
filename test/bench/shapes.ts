// The routing job on records that nothing was tuned to, about 125 MB of each.
import { sized } from './harness.js';
import {
  againstRoutingJob,
  type Entry,
  EPOCH,
  outputsOf,
  pinoShape,
  type Shape,
  standard,
  topiclogOn,
  writeInput,
} from './job.js';

const below = ({ random }: Entry, limit: number) => Math.floor(random() * limit);

function nested(entry: Entry, depth: number): unknown {
  if (depth === 0) return entry.text(10);
  return entry.random() < 0.3 ? [nested(entry, depth - 1)] : { in: nested(entry, depth - 1) };
}

const FOREIGN = ['支付失败，请稍后重试', 'Заказ отправлен', 'größer als erwartet', 'تم تجديد الرمز', '🚚📦'];
const ESCAPED = [
  'C:\\\\logs\\\\app',
  '\\"quoted\\"',
  'one\\ntwo\\tthree',
  '\\u00e9\\u4e2d',
  '\\ud83d\\ude9a',
  '\\/a\\/b',
];

/** A pino line whose message is picked from `phrases`, which are JSON text. */
const saying =
  (phrases: string[]): Shape =>
  (entry) =>
    pinoShape(0)(entry).replace(
      /"}$/,
      `${Array.from({ length: 5 }, () => phrases[below(entry, phrases.length)]).join(' ')}"}`,
    );

const keyless = ({ n, random, text }: Entry) => ({
  time: EPOCH + n,
  hostname: 'web-01.example.net',
  n,
  userId: Math.floor(random() * 1e6),
  msg: text(110),
});

const VALUES: ((entry: Entry) => unknown)[] = [
  (entry) => entry.text(12),
  (entry) => below(entry, 1e6),
  (entry) => below(entry, 1e4) / 100 - 50,
  (entry) => entry.random() < 0.5,
  (entry) => (entry.random() < 0.5 ? null : entry.text(6)),
  (entry) => ({ id: below(entry, 100) }),
];

/** One of 500 sets of fields, with the key's fields at different places among them. */
const mixed: Shape = (entry) => {
  const [kind, { level, system, type }] = [below(entry, 500), entry];
  const fields = Array.from(
    { length: 4 + (kind % 13) },
    (_, index) =>
      `"field${(kind * 31 + index * 7) % 997}":${JSON.stringify(VALUES[(kind + index * index) % VALUES.length](entry))}`,
  );
  fields.splice(kind % 5, 0, `"level":${level}`);
  fields.splice(kind % 7, 0, `"system":"${system}"`);
  fields.splice(kind % 11, 0, `"type":"${type}"`);
  return `{${fields.join(',')}}`;
};

const arrays = pinoShape(20, (entry) => ({
  ids: Array.from({ length: below(entry, 20) }, () => below(entry, 1e5)),
  items: Array.from({ length: below(entry, 5) }, () => ({ sku: entry.text(8), count: below(entry, 9) })),
}));

const ownType = (entry: Entry) => ({ ...entry, type: `order${entry.n}` });

const job =
  (records: number, shape: Shape, outputs = outputsOf) =>
  (name: string) =>
    topiclogOn(writeInput(sized(records), shape, outputs), name);

export default async function shapes() {
  const variants = {
    'deep nesting': job(
      300_000,
      pinoShape(20, (entry) => ({ context: nested(entry, 10 + below(entry, 50)) })),
    ),
    'non-ASCII': job(400_000, saying(FOREIGN)),
    escapes: job(500_000, saying(ESCAPED)),
    'key fields last': job(500_000, (entry) =>
      JSON.stringify(
        Object.assign(keyless(entry), { type: entry.type, system: entry.system, level: entry.level }),
      ),
    ),
    'key fields absent': job(
      600_000,
      (entry) => JSON.stringify(keyless(entry)),
      () => ['q2.log'],
    ),
    '500 shapes mixed': job(500_000, mixed),
    'arrays of varying length': job(400_000, arrays),
    '64 KiB records': (name: string) =>
      topiclogOn(writeInput(Math.min(sized(2000), 40_000), pinoShape(65_536)), name),
    'a new key on each record': job(
      500_000,
      (entry) => standard(ownType(entry)),
      (entry) => outputsOf(ownType(entry)),
    ),
  };
  await againstRoutingJob('untuned inputs', variants, () => undefined);
}
