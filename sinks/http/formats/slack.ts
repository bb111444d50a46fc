// Slack's incoming webhooks. The records of a batch share as few messages as they fit in, and none is split.
import type { Outcome } from '../../../src/sink.js';
import { sleep } from '../../../src/support/wait.js';
import type { Reply } from '../answers.js';
import { Attempt } from './attempt.js';
import type { FormatFactory } from './format.js';
import { SlackText } from './slack-text.js';

/** Slack advises no longer `text` than this. */
const MAX_LENGTH = 4000;
/** Discord takes Slack's messages at a URL that ends in `/slack`. */
const MAX_DISCORD_LENGTH = 2000;
const MESSAGE_EVERY_MS = 1000;

/** Errors of the webhook, its channel or its workspace. Some come with 400, which would blame the record. */
const SET_UP_ERRORS =
  /^(no_(service|team|active_hooks)|invalid_token|team_disabled|(user|channel)_not_found|channel_is_archived|action_prohibited|posting_to_general)/;

export const slack: FormatFactory = (options, context) => {
  const isDiscord = /\/webhooks\/.*\/slack\/?$/.test(new URL(options.url).pathname);
  const maxLength = options.maxLength ?? (isDiscord ? MAX_DISCORD_LENGTH : MAX_LENGTH);
  const texts = new SlackText(context, maxLength);
  let nextAt = 0;

  return {
    path: '/',
    // A batch is mostly one message, so that a crash repeats no more than that.
    limits: { records: 50, bytes: Math.floor(0.75 * maxLength) },
    async deliver(batch, post, signal) {
      const attempt = new Attempt(batch, async (part, codec) => {
        if (performance.now() < nextAt) await sleep(Math.ceil(nextAt - performance.now()), signal);
        const outcome = await post(part, codec);
        nextAt = performance.now() + MESSAGE_EVERY_MS;
        return outcome;
      });
      const all = Array.from({ length: batch.count }, (_, index) => texts.of(batch, index));
      for (const message of pack(all, maxLength)) {
        await attempt.send(message, (indexes) => ({
          encode: () => payloadOf(indexes.map((index) => all[index]).join('\n')),
          read,
        }));
      }
      return attempt.outcome;
    },
  };
};

/** The indexes of the texts in each message. */
function pack(texts: readonly string[], maxLength: number): number[][] {
  const messages: number[][] = [];
  let room = 0;
  for (const [index, { length }] of texts.entries()) {
    if (length > room) {
      messages.push([]);
      room = maxLength;
    }
    messages[messages.length - 1].push(index);
    room -= length + 1;
  }
  return messages;
}

/** With previews on, Slack would fetch any URL that a record holds. */
const payloadOf = (text: string): Buffer =>
  Buffer.from(JSON.stringify({ text, parse: 'none', unfurl_links: false, unfurl_media: false }));

function read(reply: Reply): Outcome | undefined {
  // Slack's Web API, unlike a webhook, reports an error with 200.
  const hasFailed = reply.ok && reply.json<{ ok: boolean }>()?.ok === false;
  return hasFailed || SET_UP_ERRORS.test(reply.body) ? reply.retry() : undefined;
}
