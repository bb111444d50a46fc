// Checks a run's outputs: byte for byte where the bytes can be foretold, and otherwise by each record's number.
import { closeSync, openSync, readdirSync, readFileSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { crc32, gunzipSync } from 'node:zlib';

export interface Expected {
  records: number;
  bytes: number;
  crc: number;
  /** The records' numbers, in order. For a repeated input, those of one copy. */
  numbers: number[];
}

interface Job {
  expected: Map<string, Expected>;
}

/** What stands before a record's number, by default and in a record that is quoted as a string. */
export const IN_JSON = '"n":';
export const IN_QUOTED_JSON = '\\"n\\":';
export const IN_TEXT = ' n=';

export const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

export const outputsComplete = (dir: string, { expected }: Job) =>
  [...expected].every(([name, { bytes }]) => sizeOf(join(dir, name)) >= bytes);

export function tallyOf(pieces: Iterable<Buffer>, tally = { bytes: 0, crc: 0 }) {
  for (const piece of pieces) {
    tally.bytes += piece.length;
    tally.crc = crc32(piece, tally.crc);
  }
  return tally;
}

export function verifyTally(
  name: string,
  { bytes, crc }: { bytes: number; crc: number },
  expected: Expected,
) {
  if (bytes !== expected.bytes) throw new Error(`${name} has ${bytes} bytes, not ${expected.bytes}`);
  if (crc !== expected.crc) throw new Error(`${name} is not what the job must give`);
}

/** A file of any size, in pieces that end where a line does. */
export function* piecesOf(path: string, size = 1 << 22) {
  const file = openSync(path, 'r');
  for (let position = 0; ; ) {
    const buffer = Buffer.allocUnsafe(size);
    const read = buffer.subarray(0, readSync(file, buffer, { position }));
    if (read.length === 0) break;
    const piece = read.subarray(0, read.lastIndexOf(10) + 1 || read.length);
    position += piece.length;
    yield piece;
  }
  closeSync(file);
}

export function verifyOutputs(dir: string, { expected }: Job) {
  for (const [name, output] of expected) verifyTally(name, tallyOf(piecesOf(join(dir, name))), output);
}

/** The pieces of `q1.log` and of the files like `q1.*.log` and `q1.*.log.gz`, in the order of their names. */
export function* filesOf(dir: string, output: string) {
  const names = readdirSync(dir).filter((name) => name.startsWith(output.replace(/log$/, '')));
  for (const name of names.sort()) {
    if (name.endsWith('.gz')) yield gunzipSync(readFileSync(join(dir, name)));
    else yield* piecesOf(join(dir, name));
  }
}

/** The number after each `mark`, in pieces that hold whole records. */
export function numbersIn(pieces: Iterable<Buffer>, mark = IN_JSON) {
  const numbers: number[] = [];
  for (const piece of pieces) {
    const text = piece.toString('latin1');
    for (let at = text.indexOf(mark); at >= 0; at = text.indexOf(mark, at)) {
      at += mark.length;
      numbers.push(Number.parseInt(text.slice(at, at + 12), 10));
    }
  }
  return numbers;
}

export function verifyNumbers(name: string, found: number[], { records, numbers }: Expected, ordered = true) {
  if (found.length !== records) throw new Error(`${name} has ${found.length} records, not ${records}`);
  const wrong = (ordered ? found : Int32Array.from(found).sort()).findIndex(
    (n: number, index: number) => n !== numbers[index % numbers.length],
  );
  if (wrong >= 0) throw new Error(`${name} has the wrong record at place ${wrong}`);
}

/** Checks that each output's files hold its records, each once. */
export const byNumbers =
  (mark = IN_JSON, ordered = true) =>
  (dir: string, { expected }: Job) => {
    for (const [name, output] of expected)
      verifyNumbers(name, numbersIn(filesOf(dir, name), mark), output, ordered);
  };

export const inAnyOrder = byNumbers(IN_JSON, false);
