// Keeps a record's text from notifying anyone in a chat service, and changes as little of it as that allows.
// No escape is common to the services, so a mention is broken by a space of no width after its first character.

export const ZERO_WIDTH_SPACE = '\u200b';

const FORMS = [
  // Discord finds these two even inside a word.
  /@(?:everyone|here)/u,
  /@(?:channel|all)(?!\.?[\w-])/u,
  // A name in Mattermost, Rocket.Chat or Telegram, perhaps with Markdown's escapes. An email address is none.
  /(?<![\p{L}\p{N}])@[\p{L}\p{N}_.&\\-]{1,64}/u,
  // Mattermost decodes these before it looks for names.
  /&(?:#0*64|#x0*40|commat);/u,
  // A user, a role or a channel by its id, in Slack and Discord.
  /<[@#][\w!&]{1,64}/u,
  /<!(?:channel|here|everyone|group|all|subteam\^?\w{0,64})/u,
  // Google Chat, Teams and Telegram.
  /<users\/\w{0,64}|<at[ >]|tg:\/\/user(?:\?id=\d{0,64})?/u,
  // A link of Slack's or Google Chat's, whose label would hide where it leads.
  /<(?=[a-z][a-z\d+.-]*:[^\s<>|]*\|)/u,
  // Slack's date, which can be a link too.
  /<!date\^/u,
];
/** A lookahead, since one mention may start inside another. */
const MENTION = new RegExp(`(?=(${FORMS.map(({ source }) => source).join('|')}))`, 'giu');
const MAY_MENTION = /[@<&]|tg:/i;

/** `shouldBreak` is asked about each mention, by its place in `text`. */
export function breakMentions(
  text: string,
  shouldBreak: (start: number, end: number) => boolean = () => true,
): string {
  if (!MAY_MENTION.test(text)) return text;
  let broken = '';
  let copied = 0;
  for (const { index, 1: mention } of text.matchAll(MENTION)) {
    if (!shouldBreak(index, index + mention.length)) continue;
    broken += text.slice(copied, index + 1) + ZERO_WIDTH_SPACE;
    copied = index + 1;
  }
  return broken + text.slice(copied);
}
