import type { FieldType } from '../format.js';

/** How one kind of line becomes fields. A user's `pattern` sets the first three, and a preset any of them. */
export interface Rule {
  pattern: string;
  flags?: string;
  types?: Readonly<Record<string, FieldType>>;
  /** For some groups, what their texts stand for. */
  values?: Readonly<Record<string, Readonly<Record<string, string>>>>;
  /** A `-` stands for no value. */
  dashIsEmpty?: boolean;
  /** What the server escapes: bytes with backslashes, or each line break by a tab after it. */
  escapes?: 'backslash' | 'tab';
}

export interface Rules {
  /** The first that matches gives the fields. */
  rules: readonly Rule[];
  /** Its patterns name only ASCII and have no \s, so they can read bytes. They are quick on a line of usual length. */
  isPreset: boolean;
}
