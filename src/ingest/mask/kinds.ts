// The kinds of secret that `mask` knows. Each has an expression that finds candidates, and a closer look at one.
// The text is UTF-8 read as Latin-1, so that its offsets are those of the bytes.
// Invariant: no secret holds a quote or a line break, so a whole batch of JSON can be searched at once.
// The time is linear: a repetition is either bounded, or the last thing that its expression needs.
import { ZERO } from '../../json/ascii.js';
import { byteSet, type Span } from '../../json/tokens.js';

interface Kind {
  /** What each candidate starts with, if that is fixed. `candidates` is then sticky, since this is found far quicker. */
  lead?: string;
  candidates: RegExp;
  /** The secret at a candidate, if it is one. It may set where the search goes on. */
  secretAt(match: RegExpExecArray, text: string, candidates: RegExp): Span | undefined;
}

const spanOf = (start: number, length: number): Span => ({ start, end: start + length });

/** Whether `expression`, which is sticky, matches at `at`. */
function holdsAt(expression: RegExp, text: string, at: number): boolean {
  expression.lastIndex = at;
  return expression.test(text);
}

/** A terminal's colour and a URL's `%3D` end in a letter or digit, but are no part of a word. */
const IN_WORD = /(?<=[a-z\d])(?<!%[\da-f]{2}|\[[\d;]{0,16}m)/iy;
const IN_FRACTION = /(?<=\d\.)/y;

/** Matches at a value whose name ends in one of these words, as in `"orderId":"…"`, `order #…` and `ORDER_NO=…`. */
function afterLabel(words: string[]): RegExp {
  const forms = words.map(
    (word) => `(?<![A-Za-z])${word}|${word[0].toUpperCase()}${word.slice(1)}|(?<![A-Z])${word.toUpperCase()}`,
  );
  const number = '[ _.-]?(?:[Nn](?:umber|um|o|r)|NUMBER|NUM|NO|NR)';
  return new RegExp(`(?<=(?:${forms.join('|')})(?:${number})?(?<=[A-Za-z])["':=#/ _-]{1,6})`, 'y');
}

/** Latin, Greek, Cyrillic, Hebrew and Arabic letters. */
const LETTER = String.raw`[\xc3-\xdf][\x80-\xbf]|\xe1[\x80-\xbf]{2}`;
/** Scripts that put no blank between words, so they count only where no other letter does. */
const WIDE_LETTER = String.raw`(?:[\xe0\xe4-\xed][\x80-\xbf]|\xe3[\x81-\x83])[\x80-\xbf]`;
const LOCAL_PART = new RegExp(
  String.raw`(?<=((?:\w|${LETTER})(?:[\w.%+-]|${LETTER}|(?<=\b[ODod])'){0,127}|(?:${WIDE_LETTER}){1,21}))`,
  'y',
);
const DOMAIN = String.raw`(?:[\w\x80-\xff-]{1,126}\.){1,10}(?:xn--[a-z\d-]{1,59}|(?:[A-Za-z]|${LETTER}){2,63}|(?:${WIDE_LETTER}){2,3})`;
/** As in `getty@tty1.service` and `logo@2x.png`. */
const NO_DOMAIN = /^@[^.]+\.(service|socket|timer|slice|scope|mount|png|jpe?g|gif|svg|webp|js|css)$/;

const PLAIN_LOCAL = byteSet(/[\w.%+-]/);
const MAY_GO_ON = byteSet(/['\x80-\xff]/);

/** The usual one is short and ASCII, and a loop finds that in a fraction of the time. */
function startOfLocalPart(text: string, end: number): number {
  let start = end;
  while (end - start < 128 && start > 0 && PLAIN_LOCAL[text.charCodeAt(start - 1)] === 1) start--;
  if (start > 0 && MAY_GO_ON[text.charCodeAt(start - 1)] === 0 && text.charCodeAt(start) >= ZERO)
    return start;
  LOCAL_PART.lastIndex = end;
  return end - (LOCAL_PART.exec(text)?.[1].length ?? 0);
}

const emailWith = (lead: string): Kind => ({
  lead,
  // A package's version follows an @ too.
  candidates: new RegExp(String.raw`${lead}(?!v?\d{1,9}\.\d{1,9}\.\d)${DOMAIN}`, 'y'),
  secretAt({ 0: found, index }, text) {
    const start = startOfLocalPart(text, index);
    return start === index || NO_DOMAIN.test(found) ? undefined : { start, end: index + found.length };
  },
});

/** The leading digits and the lengths that each issuer uses. */
const ISSUERS: [name: string, prefix: RegExp, lengths: number[]][] = [
  ['Visa', /^4/, [13, 16, 19]],
  ['Mastercard', /^(5[1-5]|222[1-9]|22[3-9]|2[3-6]|27[01]|2720)/, [16]],
  ['American Express', /^3[47]/, [15]],
  ['Diners Club', /^3(0[0-5]|095|[689])/, [14, 16]],
  ['JCB', /^35(2[89]|[3-8])/, [16, 17, 18, 19]],
  ['Discover and UnionPay', /^6(011|4[4-9]|5|2)/, [16, 17, 18, 19]],
  ['Maestro', /^(5018|5020|5038|5893|6304|6759|676[1-3])/, [13, 14, 15, 16, 17, 18, 19]],
  ['Mir, Elo, Dankort and RuPay', /^(220[0-4]|50|60|63)/, [16]],
];
/** One number in ten passes the Luhn check, so a name that says what a number is comes first. */
const AFTER_ID = afterLabel([
  'id',
  'order',
  'orders',
  'ord',
  'invoice',
  'tracking',
  'txn',
  'serial',
  'ean',
  'imei',
]);
const AFTER_CARD = /(?<=(?:card|credit|account|\bcc|\bpan)[\w. "':={-]{0,16})/iy;
const NUMBER_GOES_ON = /[a-z\d]|\.(?!0\b)\d/iy;

/** The Luhn check, and the issuer's. Separators are passed over. */
function isCardNumber(text: string): boolean {
  let sum = 0;
  let count = 0;
  for (let at = text.length - 1; at >= 0; at--) {
    const digit = text.charCodeAt(at) - ZERO;
    if (digit >= 0 && digit <= 9) sum += count++ % 2 === 0 ? digit : digit * 2 - (digit >= 5 ? 9 : 0);
  }
  if (sum % 10 !== 0) return false;
  for (const issuer of ISSUERS) if (issuer[2].includes(count) && issuer[1].test(text)) return true;
  return false;
}

const card: Kind = {
  // A number that was pasted may have no-break spaces or en dashes.
  candidates: /[2-6]\d\d\d(?:\d{9,15}|([ .-]|\xc2\xa0|\xe2\x80[\x93\xaf])\d{4,6}(?:\1\d{1,6}){1,3})/g,
  secretAt({ 0: found, 1: separator, index }, text, candidates) {
    // A card may start at the next group, or after the digits of a `%20`.
    candidates.lastIndex = index + 1;
    if (holdsAt(IN_WORD, text, index) || holdsAt(IN_FRACTION, text, index)) return undefined;
    // An expiry date may follow as a further group.
    for (let length = found.length; length >= 13; length = found.lastIndexOf(separator ?? ' ', length - 1)) {
      if (!isCardNumber(found.slice(0, length)) || holdsAt(NUMBER_GOES_ON, text, index + length)) continue;
      if (!separator && holdsAt(AFTER_ID, text, index) && !holdsAt(AFTER_CARD, text, index)) return undefined;
      candidates.lastIndex = index + length;
      return spanOf(index, length);
    }
    return undefined;
  },
};

/** What follows the word in prose and in a `WWW-Authenticate` header. */
const NO_TOKEN =
  /^(bearer|tokens?|auth(entication|orization)?|scheme|header|prefix|credentials?|realm|error|scope|undefined|null|missing|required|of|is|was|not|and|or|in|for|to)=?$/i;

const bearer: Kind = {
  candidates:
    /bearer(?:[ \t:=+]|%20|\xc2\xa0){1,8}(?:bearer |token[ :=]{1,3}(?=[a-z_-]{0,40}\d))?([\w~+/|%$!*-][\w.~+/|%$!*:-]*=*)/gi,
  secretAt({ 0: found, 1: rest, index }, text) {
    if (found[0] === 'b' && holdsAt(IN_WORD, text, index)) return undefined;
    let { length } = rest;
    while (rest[length - 1] === '.' || rest[length - 1] === ':') length--;
    return NO_TOKEN.test(rest.slice(0, length))
      ? undefined
      : spanOf(index + found.length - rest.length, length);
  },
};

const jwt: Kind = {
  // An encrypted one has five parts. One that is cut short may have two.
  candidates: /e(?:yJ|yAi|wog)[\w-]+(?:(?:\.[\w-]*={0,2}){3}\.[\w-]+|(?:={0,2}\.[\w-]+){0,2})/g,
  secretAt({ 0: found, index }, text) {
    const isToken = found.includes('.eyJ') || (found.indexOf('.') > 12 && !holdsAt(IN_WORD, text, index));
    return isToken ? spanOf(index, found.length) : undefined;
  },
};

/** As in `Chrome/120.0.0.0` and `lib-1.2.3.4.jar`. */
const IN_PRODUCT =
  /(?<=[ ("](?:[A-Z]{1,9}[a-z]\w{0,30}|OPR)\/)(?![\d.]{7,15}:\d)|(?<=[a-z]-)[\d.]{8,16}(?:jar|war|tgz|tar|zip|gem|whl)\b/y;
const AFTER_VERSION = afterLabel(['version', 'ver', 'release', 'build', 'firmware']);
const ADDRESS_GOES_ON = /[a-z\d]|\.\d/iy;

const ipv4: Kind = {
  candidates: /\.\d{1,3}\.\d{1,3}\.\d{1,3}(?<=(?:%[\dA-Fa-f]{2}|\D|^)(\d{1,3}(?:\.\d{1,3}){3}))/g,
  secretAt({ 0: found, 1: address, index }, text) {
    const end = index + found.length;
    const start = end - address.length;
    if (holdsAt(IN_WORD, text, start) || holdsAt(IN_FRACTION, text, start)) return undefined;
    if (holdsAt(ADDRESS_GOES_ON, text, end) || /2[6-9]\d|25[6-9]|[3-9]\d\d/.test(address)) return undefined;
    return holdsAt(IN_PRODUCT, text, start) || holdsAt(AFTER_VERSION, text, start)
      ? undefined
      : { start, end };
  },
};

/** C++ and Ruby have names such as `Feed::add`, and hardware addresses have up to eight pairs. */
const isIpv6 = (text: string): boolean =>
  /\d/.test(text) && !/^(\w\w:){7}\w\w$/.test(text) && URL.canParse(`http://[${text}]`);

const ipv6: Kind = {
  candidates: /:(?=:|(?:[\dA-Fa-f]{1,4}:){5})(?<=([\dA-Fa-f:]{0,48}):)[\dA-Fa-f:.]+/g,
  secretAt({ 0: rest, 1: first, index }, text) {
    let start = index - first.length;
    let end = index + rest.length;
    if (end - start > 64) return undefined;
    // The end of a name, as in `src:fe80::1`, and a port or a full stop are made of the same characters.
    const isNamed = holdsAt(IN_WORD, text, start) || (text[start] === ':' && text[start + 1] !== ':');
    if (isNamed) start = text.indexOf(':', start) + 1;
    if (holdsAt(ADDRESS_GOES_ON, text, end)) end = text.lastIndexOf(':', end - 1);
    const whole = text.slice(start, end);
    const address = [whole, whole.replace(/(?:\.+|:)$/, ''), whole.replace(/[:.]\d+[:.]*$/, '')].find(isIpv6);
    return address ? spanOf(start, address.length) : undefined;
  },
};

const KINDS = {
  email: ['@', '%40'].map(emailWith),
  card: [card],
  bearer: [bearer],
  jwt: [jwt],
  ip: [ipv4, ipv6],
};

export type KindName = keyof typeof KINDS;

/** A list of spans, in order, for each expression. */
export function findKinds(names: readonly KindName[], bytes: Buffer): Span[][] {
  const text = bytes.toString('latin1');
  return names.flatMap((name) => KINDS[name]).map((kind) => findKind(kind, text));
}

function findKind(kind: Kind, text: string): Span[] {
  const spans: Span[] = [];
  kind.candidates.lastIndex = 0;
  for (let match = nextCandidate(kind, text); match; match = nextCandidate(kind, text)) {
    const span = kind.secretAt(match, text, kind.candidates);
    if (span) spans.push(span);
  }
  return spans;
}

function nextCandidate({ lead, candidates }: Kind, text: string): RegExpExecArray | null {
  if (lead === undefined) return candidates.exec(text);
  for (let at = text.indexOf(lead, candidates.lastIndex); at !== -1; at = text.indexOf(lead, at + 1)) {
    candidates.lastIndex = at;
    const match = candidates.exec(text);
    if (match) return match;
  }
  return null;
}
