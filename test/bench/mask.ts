// The routing job with a `mask` step, on records with no secrets and with many.
import { scaled } from './harness.js';
import {
  againstRoutingJob,
  type Entry,
  outputsOf,
  pinoShape,
  standardInput,
  topiclogOn,
  writeInput,
} from './job.js';

const THREE_KINDS = ['email', 'card', 'bearer'];
const CARDS = ['4111 1111 1111 1111', '5555555555554444', '3782-822463-10005'];

/** Stands around what is to be hidden, until the line is written. */
const MARK = '§';
const secret = (text: string) => MARK + text + MARK;
const email = ({ n }: Entry) => secret(`customer.${n % 9973}@example.com`);
const card = ({ n }: Entry) => secret(CARDS[n % CARDS.length]);
const token = ({ n }: Entry) => `Bearer ${secret(`${n.toString(36)}.Zm9vYmFyLWJhei1xdXV4`)}`;
const oneOfThree = (entry: Entry) => [email, card, token][entry.n % 3](entry);

function inputWith(textLength: number, fields: (entry: Entry) => object) {
  const shape = pinoShape(textLength, fields);
  let marked = '';
  return writeInput(
    scaled(1_000_000),
    (entry) => {
      marked = shape(entry);
      return marked.replaceAll(MARK, '');
    },
    outputsOf,
    () => marked.replace(/§.*?§/g, '[Redacted]'),
  );
}

export default async function mask() {
  const masking = (rules: unknown[], input: () => ReturnType<typeof writeInput>) => (name: string) =>
    topiclogOn(input(), name, { steps: [{ mask: rules }] });
  await againstRoutingJob(
    'mask',
    {
      'three kinds, no secrets': masking(THREE_KINDS, standardInput),
      'three kinds, a secret in each record': masking(THREE_KINDS, () =>
        inputWith(30, (entry) => ({ note: `from ${oneOfThree(entry)}` })),
      ),
      'three kinds, all three in each record': masking(THREE_KINDS, () =>
        inputWith(4, (entry) => ({ to: email(entry), pan: card(entry), auth: token(entry) })),
      ),
      'three kinds, a secret in JSON inside a string': masking(THREE_KINDS, () =>
        inputWith(10, (entry) => ({ body: JSON.stringify({ kind: 'signup', by: oneOfThree(entry) }) })),
      ),
      'five kinds, no secrets': masking([...THREE_KINDS, 'jwt', 'ip'], standardInput),
      'a pattern, a secret in every tenth record': masking([{ pattern: 'sk_live_\\w+' }], () =>
        inputWith(50, ({ n }) => ({ key: n % 10 === 0 ? secret(`sk_live_${n}`) : 'none' })),
      ),
    },
    (name) => (name.startsWith('three kinds') ? 0.4 : undefined),
    { unit: 'records' },
  );
}
