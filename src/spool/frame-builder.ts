import { crc32 } from 'node:zlib';
import { copyRecords, type Offsets } from '../record/copy.js';
import { KiB, MiB } from '../support/units.js';
import {
  AT,
  type Change,
  FORMAT_VERSION,
  MAGIC,
  type Manifest,
  type Note,
  type Route,
  rowBytes,
} from './frame.js';

/** The label of a record that goes nowhere, and so is not stored. */
export const NOWHERE = -1;

const FIRST_CAPACITY = 4 * KiB;
const MAX_KEPT_CAPACITY = 12 * MiB;

const emptyManifest = (): Manifest => ({ keys: [], routeOf: [], routes: [], notes: {}, changes: [] });

/** Gathers one frame after another in a buffer that it reuses. */
export class FrameBuilder {
  count = 0;
  bodyLength = 0;
  manifest = emptyManifest();
  #buffer = Buffer.allocUnsafeSlow(FIRST_CAPACITY);
  /** The body starts here, with room before it for the head, whose size is known only at the end. */
  #bodyStart = 0;
  readonly #ends: number[] = [];
  readonly #labels: number[] = [];
  /** Scratch space for the indexes of the records that `addRange` keeps. */
  #kept = new Uint32Array(0);
  readonly #known = new Map<Route, { index: number; labelByKey: Map<string, number> }>();

  get empty(): boolean {
    return this.count === 0 && this.manifest.changes.length === 0;
  }

  /** The number that stands, in this frame, for a key and route. Routes are told apart by identity. */
  label(key: string, route: Route, note?: Note): number {
    if (route.length === 0) return NOWHERE;
    const { keys, routeOf, routes, notes } = this.manifest;
    let known = this.#known.get(route);
    if (!known) {
      known = { index: routes.push(route) - 1, labelByKey: new Map() };
      this.#known.set(route, known);
    }
    const identity = note ? JSON.stringify([key, note]) : key;
    let label = known.labelByKey.get(identity);
    if (label === undefined || !note !== !notes[label]) {
      label = keys.push(key) - 1;
      routeOf.push(known.index);
      if (note) notes[label] = note;
      known.labelByKey.set(identity, label);
    }
    return label;
  }

  /** Adds the record at `bytes[start, end)`, newline included. */
  add(bytes: Buffer, start: number, end: number, label: number): void {
    this.addRange(bytes, { offset: (index) => (index === 0 ? start : end) }, 0, 1, () => label);
  }

  /** Adds the records from `from` up to `to`, without those whose label is NOWHERE. */
  addRange(
    bytes: Buffer,
    source: Offsets,
    from: number,
    to: number,
    labelOf: (index: number) => number,
  ): void {
    if (this.#kept.length < to - from) this.#kept = new Uint32Array(2 * (to - from));
    const [kept, ends, labels] = [this.#kept, this.#ends, this.#labels];
    let { count, bodyLength } = this;
    for (let index = from, first = count; index < to; index++) {
      const label = labelOf(index);
      if (label === NOWHERE) continue;
      bodyLength += source.offset(index + 1) - source.offset(index);
      kept[count - first] = index;
      ends[count] = bodyLength;
      labels[count++] = label;
    }
    this.#reserve(bodyLength - this.bodyLength);
    const position = this.#bodyStart + this.bodyLength;
    copyRecords(bytes, source, kept.subarray(0, count - this.count), this.#buffer, position);
    this.bodyLength = bodyLength;
    this.count = count;
  }

  change(change: Change): void {
    this.manifest.changes.push(change);
  }

  /**
   * The frame's bytes, valid until the builder is used again. It may be sealed anew under other numbers.
   * The records are numbered on from `first`, unless `sequences` gives each its own number below `next`.
   */
  seal(
    first: number,
    time: number,
    next = first + Math.max(1, this.count),
    sequences?: readonly number[],
  ): Buffer {
    const { count, bodyLength } = this;
    const manifest = JSON.stringify(this.manifest);
    const row = rowBytes(count, next - first);
    const headLength = AT.table + count * row + Buffer.byteLength(manifest);
    if (headLength > this.#bodyStart) this.#relocate(2 * headLength, this.#buffer.length - this.#bodyStart);
    const frame = this.#buffer.subarray(this.#bodyStart - headLength, this.#bodyStart + bodyLength);

    const table = new DataView(frame.buffer, frame.byteOffset + AT.table);
    for (let index = 0; index < count; index++) {
      table.setUint32(index * row, this.#ends[index], true);
      table.setUint32(index * row + 4, this.#labels[index], true);
      if (sequences && row > 8) table.setUint32(index * row + 8, sequences[index] - first, true);
    }
    frame.write(manifest, AT.table + count * row);
    MAGIC.copy(frame);
    frame.writeUInt32LE(headLength, AT.headLength);
    frame.writeUInt32LE(FORMAT_VERSION, AT.version);
    frame.writeUInt32LE(crc32(frame.subarray(headLength)), AT.bodyChecksum);
    frame.writeUInt32LE(bodyLength, AT.bodyLength);
    frame.writeDoubleLE(first, AT.first);
    frame.writeDoubleLE(next, AT.next);
    frame.writeDoubleLE(time, AT.time);
    frame.writeUInt32LE(count, AT.count);
    frame.writeUInt32LE(crc32(frame.subarray(AT.headLength, headLength)), AT.headChecksum);
    return frame;
  }

  reset(): void {
    this.count = 0;
    this.bodyLength = 0;
    this.manifest = emptyManifest();
    this.#known.clear();
    if (this.#buffer.length > MAX_KEPT_CAPACITY) this.#relocate(0, FIRST_CAPACITY);
  }

  #reserve(more: number): void {
    const needed = this.bodyLength + more;
    if (this.#bodyStart + needed > this.#buffer.length) this.#relocate(this.#bodyStart, 2 * needed);
  }

  #relocate(bodyStart: number, bodyCapacity: number): void {
    const buffer = Buffer.allocUnsafeSlow(bodyStart + bodyCapacity);
    this.#buffer.copy(buffer, bodyStart, this.#bodyStart, this.#bodyStart + this.bodyLength);
    this.#buffer = buffer;
    this.#bodyStart = bodyStart;
  }
}
