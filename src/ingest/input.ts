// What a source hands over: framed messages, and what it knows of them. All of it is plain data.

/** What a container runtime says of a line. */
export interface Container {
  stream: 'stdout' | 'stderr';
  time: string;
  /** Docker's labels and environment values, as JSON. */
  attrs?: string;
}

/** What a protocol says of an event, beside its line. */
export interface Header {
  /** In ISO 8601. */
  time: string;
  level?: string;
  /** For a record that names none. */
  system?: string;
  /** The members of a JSON object, without its braces. */
  fields?: string;
}

/** What a source knows of one message, besides its bytes. */
export interface Metadata {
  container?: Container;
  /** If one message of an input has a header, all are listed with one, and none is blank. */
  header?: Header;
  /** It is a syslog message from this address. */
  sender?: string;
  /** Its bytes are still in this encoding. */
  encoding?: string;
  /** The level of its text, where the first line does not show it. */
  level?: string;
  /** For a trace: the start of the line that was read just before it, as Latin-1. It may be in an earlier input. */
  before?: string;
  /** It is one record of text, even if it is blank or fits the source's format. */
  isText?: boolean;
}

/** A message that has metadata, or newlines inside it. `end` is the offset of the newline after it. */
export interface Message extends Metadata {
  start: number;
  end: number;
}

/** The start of a message that was over `maxRecord`. It becomes a dead letter. */
export interface Oversized {
  head: Buffer;
  /** That of `head`; by default UTF-8. */
  encoding?: string;
  /** Where it stood and what limit it broke. */
  reason: string;
}

export interface Input {
  /** Messages back to back, each followed by `\n`. Those that `messages` does not list are one line of UTF-8. */
  bytes: Buffer;
  messages?: readonly Message[];
  oversized?: readonly Oversized[];
}

export const NO_INPUT: Input = { bytes: Buffer.alloc(0) };

/** Tells the user of something amiss in the input, once for each topic and file. */
export type Advise = (topic: string, message: string) => void;

/** What holds for a whole input. */
export interface Envelope {
  /** The key given outright: one for all, or one for each message (blank ones too), undefined to build it. */
  key?: string | readonly (string | undefined)[];
  /** The file that it came from, for `{file}`, `{fileName}` and advice. */
  file?: string;
  /** The time of text that shows none and follows no line that does. By default, now. */
  fallbackMs?: number;
  /** For `pathFields`: the name of that file's log, which a rotation does not change, and where its links lead. */
  log?: { path: string; target: string };
}
