// Turns records into what a console shows. On a terminal, nothing in a record is left able to act on it.
import { isUtf8 } from 'node:buffer';
import { RETURN } from '../../src/json/ascii.js';
import { printable } from '../../src/support/text.js';
import type { Entries, Vocabulary } from '../common/entries.js';
import type { ConsoleSinkOptions } from './options.js';
import { piecesOf } from './pieces.js';
import { PrettyFormatter } from './pretty.js';

/** The characters that act on a terminal and yet may stand unescaped in JSON, and their first bytes. */
const LIVE_IN_JSON = /[\r\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const LIVE_FIRST_BYTES = [RETURN, 0x7f, 0xc2, 0xe2];

export interface PrinterSettings extends Vocabulary {
  format: ConsoleSinkOptions['format'];
  terminal: boolean;
}

/** Gives whole lines, which last until the next call. */
type Printer = (records: Entries) => Buffer;

/** Whether the records' bytes are printed as they are. */
export const printsAsIs = (format: PrinterSettings['format'], terminal: boolean): boolean =>
  format !== 'pretty' && !terminal;

export function createPrinter(settings: PrinterSettings): Printer {
  const { format, terminal } = settings;
  if (printsAsIs(format, terminal)) return ({ bytes }) => bytes;
  if (format !== 'json') {
    const formatter = new PrettyFormatter(settings, wantsColour(terminal));
    return (records) => defuse(formatter.format(records));
  }
  return ({ bytes }) => defuse(bytes);
}

function wantsColour(terminal: boolean): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  if (FORCE_COLOR !== undefined) return FORCE_COLOR !== '0' && FORCE_COLOR !== 'false';
  return terminal && TERM !== 'dumb';
}

/** JSON keeps its meaning: a carriage return is only a blank, and the rest are escaped inside their strings. */
function defuse(lines: Buffer): Buffer {
  if (isUtf8(lines) && !LIVE_FIRST_BYTES.some((byte) => lines.includes(byte))) return lines;
  const spell = (live: string): string => (live === '\r' ? ' ' : printable(live));
  return Buffer.concat(
    Array.from(piecesOf(lines.toString()), (piece) => Buffer.from(piece.replace(LIVE_IN_JSON, spell))),
  );
}
