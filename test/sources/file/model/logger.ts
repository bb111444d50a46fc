// A program that writes numbered lines to real files and rotates them, and remembers what each file holds.
import * as fs from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Scheme } from './schemes.js';

export interface LogFile {
  serial: number;
  /** Below the folder `logs`. Undefined once it is deleted. */
  name: string | undefined;
  text: string;
  numbers: number[];
  isLocked: boolean;
  wasLocked: boolean;
}

export interface Habits {
  compression: Scheme['compression'][number];
  copies: boolean;
  /** How many rotated files it keeps. */
  keep: number;
  /** What it starts each file with. */
  banner: string;
}

/** Waits for the file system's clock to move on, as it does between a real program's steps. */
export function tick(dir: string) {
  const path = join(dir, 'tick');
  const touch = () => {
    fs.appendFileSync(path, '.');
    return fs.statSync(path).ctimeMs;
  };
  for (const before = touch(); touch() === before; );
}

export class Logger {
  readonly files: LogFile[] = [];
  /** How far the clock is off. The times of writes follow it; a test cannot set those of births and renames. */
  clockOffsetMs = 0;
  #next = 0;

  constructor(
    public dir: string,
    readonly scheme: Scheme,
    readonly habits: Habits,
  ) {}

  get live() {
    return this.files[this.files.length - 1];
  }

  pathOf(name: string | undefined) {
    return join(this.dir, 'logs', String(name));
  }

  start() {
    this.#create(this.scheme.live);
  }

  write(count: number, pad: number, file = this.live) {
    const numbers = Array.from({ length: count }, () => this.#next++);
    const lines = numbers.map((n) => `{"n":${n},"pad":"${'x'.repeat(pad)}"}\n`).join('');
    const text = (file.text === '' ? this.habits.banner : '') + lines;
    file.numbers.push(...numbers);
    file.text += text;
    this.#change(file, (path) => fs.appendFileSync(path, text));
  }

  rotate() {
    const { scheme, habits, live } = this;
    const rotated = this.files.filter(({ name }) => name);
    for (const file of rotated.splice(0, Math.max(0, rotated.length - habits.keep))) {
      fs.rmSync(this.pathOf(file.name));
      file.name = undefined;
    }
    for (const [i, file] of rotated.entries()) {
      const name =
        scheme.rotated(file.serial, rotated.length - i) + (file.name?.endsWith('.gz') ? '.gz' : '');
      const [from, to] = [file.name, name].map((each) => this.pathOf(each));
      if (from === to) continue;
      fs.mkdirSync(dirname(to), { recursive: true });
      file.name = name;
      if (file === live && habits.copies) this.#change(file, (path) => fs.writeFileSync(path, file.text));
      else fs.renameSync(from, to);
    }
    tick(this.dir);
    this.#create(scheme.next?.(live.serial + 1) ?? scheme.live);
    const due = { none: undefined, 'at once': live, delayed: rotated.at(-2) }[habits.compression];
    if (due) this.#compress(due);
  }

  setLocked(file: LogFile, isLocked: boolean) {
    file.isLocked = isLocked;
    file.wasLocked ||= isLocked;
    if (file.name) fs.chmodSync(this.pathOf(file.name), isLocked ? 0o200 : 0o644);
  }

  #create(name: string) {
    const serial = this.files.length + 1;
    const file = { serial, name, text: '', numbers: [], isLocked: false, wasLocked: false };
    this.files.push(file);
    fs.mkdirSync(dirname(this.pathOf(name)), { recursive: true });
    this.#change(file, (path) => fs.writeFileSync(path, ''));
    this.setLocked(file, false);
    if (!this.scheme.link) return;
    const link = join(this.dir, this.scheme.link);
    fs.mkdirSync(dirname(link), { recursive: true });
    fs.rmSync(link, { force: true });
    fs.symlinkSync(relative(dirname(link), this.pathOf(name)), link);
  }

  #compress(file: LogFile) {
    const plain = this.pathOf(file.name);
    file.name += '.gz';
    this.#change(file, (path) => fs.writeFileSync(path, gzipSync(file.text)));
    fs.rmSync(plain);
  }

  #change(file: LogFile, write: (path: string) => void) {
    const path = this.pathOf(file.name);
    write(path);
    if (file.isLocked) fs.chmodSync(path, 0o200);
    if (this.clockOffsetMs !== 0) fs.utimesSync(path, Date.now() / 1000, Date.now() / 1000);
    tick(this.dir);
  }
}
