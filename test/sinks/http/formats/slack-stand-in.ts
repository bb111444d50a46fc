// An incoming webhook that keeps to Slack's manual: plain-text errors, and one message a second.
import { type Reply, startCollector } from '../../../support/collector.js';

export const HOOK_PATH = '/services/T0AB/B0CD/s3cretT0ken';

/** `judge` may answer in Slack's place, by the message's text and the request's number. */
export async function startSlack(
  judge: (text: string, index: number) => Reply | undefined = () => undefined,
) {
  const messages: string[] = [];
  let postedAt = -Infinity;
  const { origin, requests } = await startCollector(({ path, text: body }, index) => {
    if (path !== HOOK_PATH) return { status: 404, body: 'no_service' };
    const { text } = JSON.parse(body);
    if (typeof text !== 'string' || text === '') return { status: 400, body: 'no_text' };
    if (performance.now() - postedAt < 950)
      return { status: 429, headers: { 'retry-after': '1' }, body: 'rate_limited' };
    const reply = judge(text, index);
    if (reply) return reply;
    postedAt = performance.now();
    messages.push(text);
    return { status: 200, body: 'ok' };
  });
  return { url: origin + HOOK_PATH, messages, requests };
}

/** Whom a text would notify in Slack, Discord, Google Chat, Teams or Mattermost. */
export function mentionsIn(text: string) {
  const marked = text.match(
    /<!(channel|here|everyone|subteam\^\w+)>|<@[!&]?\w+>|<users\/\w+>|<at>|@everyone|@here/g,
  );
  // Mattermost decodes entities, and then splits at all that a name cannot hold.
  const words = text.replace(/&#64;|&commat;/g, '@').split(/[^\p{L}\p{N}_@]+/u);
  return [...(marked ?? []), ...words.filter((word) => /^_*@[\p{L}\p{N}]/u.test(word))];
}

/** Pieces that make mentions and markup when they meet. */
export const FRAGMENTS = [
  ...'@ < > ! & # ; ` ``` * _ ~ " \\ { } {a} . : | here every one channel all U123 users/ at #64; amp; é 😀'.split(
    ' ',
  ),
  ...['<!', '<@', ' ', '\n', '\r\n', '\u001b', '\ud83d'],
];
