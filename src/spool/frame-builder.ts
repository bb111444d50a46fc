import { crc32 } from 'node:zlib';
import type { Records } from '../record/records.js';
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
import { FrameTimes } from './frame-times.js';
import { type Origin, OriginEncoder } from './origins.js';
import type { TimeRange } from './retaining.js';

/** The label of a record that goes nowhere, and so is not stored. */
export const NOWHERE = -1;

const FIRST_CAPACITY = 4 * KiB;
const MAX_KEPT_CAPACITY = 12 * MiB;

const emptyManifest = (): Manifest => ({ keys: [], routeOf: [], routes: [], notes: {}, changes: [] });

function writeColumn(
  table: DataView,
  at: number,
  row: number,
  values: readonly number[],
  count: number,
): void {
  for (let index = 0; index < count; index++) table.setUint32(index * row + at, values[index], true);
}

/** Gathers one frame after another in a buffer that it reuses. */
export class FrameBuilder {
  count = 0;
  bodyLength = 0;
  manifest = emptyManifest();
  /** The body is summed as it grows, while its bytes are still in the processor's cache. */
  #checksum = { value: 0, length: 0 };
  #buffer = Buffer.allocUnsafeSlow(FIRST_CAPACITY);
  /** The body starts here, with room before it for the head, whose size is known only at the end. */
  #bodyStart = 0;
  readonly #times = new FrameTimes();
  readonly #ends: number[] = [];
  readonly #labels: number[] = [];
  #routeIndexes = new Map<Route, number>();
  /** Most keys have one label. Any further ones, and those with notes, are found by all that they stand for. */
  #labelByKey = new Map<string, number>();
  #otherLabels = new Map<string, number>();
  #origins: OriginEncoder | undefined;

  get empty(): boolean {
    return this.count === 0 && this.manifest.changes.length === 0;
  }

  /** The number that stands, in this frame, for a key and route. Routes are told apart by identity. */
  label(key: string, route: Route, note?: Note): number {
    if (route.length === 0) return NOWHERE;
    const { keys, routeOf, routes, notes } = this.manifest;
    let routeIndex = this.#routeIndexes.get(route);
    if (routeIndex === undefined) {
      routeIndex = routes.push(route) - 1;
      this.#routeIndexes.set(route, routeIndex);
    }
    const first = this.#labelByKey.get(key);
    const isUsual = !note && (first === undefined || routeOf[first] === routeIndex);
    const known = isUsual ? this.#labelByKey : this.#otherLabels;
    const identity = isUsual ? key : JSON.stringify([key, routeIndex, note]);
    let label = isUsual ? first : known.get(identity);
    if (label === undefined) {
      label = keys.push(key) - 1;
      routeOf.push(routeIndex);
      if (note) notes[label] = note;
      known.set(identity, label);
    }
    return label;
  }

  /** Adds the record at `bytes[start, end)`, newline included. The note of `origin` must be in `label`. */
  add(bytes: Buffer, start: number, end: number, label: number, origin?: Origin): void {
    if (origin) {
      this.#origins ??= new OriginEncoder();
      this.#origins.set(this.count, origin);
      this.manifest.origins = this.#origins.columns;
    }
    this.#reserve(end - start);
    this.bodyLength += bytes.copy(this.#buffer, this.#bodyStart + this.bodyLength, start, end);
    this.#ends[this.count] = this.bodyLength;
    this.#labels[this.count++] = label;
  }

  /** Adds records `from` up to `to`, record i under `labels[kindOf[i]]`. Neighbours are copied together. */
  addRange(
    { bytes, ends, times }: Records,
    from: number,
    to: number,
    kindOf: Uint32Array,
    labels: readonly number[],
  ): void {
    if (from === to) return;
    const start = from === 0 ? 0 : ends[from - 1];
    this.#reserve(ends[to - 1] - start);
    this.#addRuns(bytes, start, ends.subarray(from, to), kindOf.subarray(from, to), labels);
    this.#sumBody();
    if (times) this.#times.note(this.manifest, times.subarray(from, to), kindOf.subarray(from, to), labels);
  }

  /** Gives the own times of records that `add` has put on a retained route. */
  coverTimes(route: Route, range: TimeRange): void {
    const index = this.#routeIndexes.get(route);
    if (index !== undefined) this.#times.cover(index, range);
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
    this.#times.writeTo(this.manifest, time);
    const manifest = JSON.stringify(this.manifest);
    const row = rowBytes(count, next - first);
    const headLength = AT.table + count * row + Buffer.byteLength(manifest);
    if (headLength > this.#bodyStart) this.#relocate(2 * headLength, this.#buffer.length - this.#bodyStart);
    const frame = this.#buffer.subarray(this.#bodyStart - headLength, this.#bodyStart + bodyLength);

    const table = new DataView(frame.buffer, frame.byteOffset + AT.table);
    writeColumn(table, 0, row, this.#ends, count);
    writeColumn(table, 4, row, this.#labels, count);
    const distances = row > 8 && sequences?.map((sequence) => sequence - first);
    if (distances) writeColumn(table, 8, row, distances, count);
    frame.write(manifest, AT.table + count * row);
    MAGIC.copy(frame);
    frame.writeUInt32LE(headLength, AT.headLength);
    frame.writeUInt32LE(FORMAT_VERSION, AT.version);
    frame.writeUInt32LE(this.#sumBody(), AT.bodyChecksum);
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
    this.#checksum = { value: 0, length: 0 };
    this.manifest = emptyManifest();
    this.#times.clear();
    // A long-lived map that is cleared leaves its tables in the old generation, which is seldom collected.
    this.#routeIndexes = new Map();
    this.#labelByKey = new Map();
    this.#otherLabels = new Map();
    this.#origins = undefined;
    if (this.#buffer.length > MAX_KEPT_CAPACITY) this.#relocate(0, FIRST_CAPACITY);
  }

  /** The loop stands alone, so that it is compiled once. */
  #addRuns(
    { buffer, byteOffset }: Buffer,
    start: number,
    ends: Uint32Array,
    kindOf: Uint32Array,
    labels: readonly number[],
  ): void {
    for (let index = 0; index < ends.length; start = ends[index++]) {
      let length = 0;
      for (; index < ends.length && labels[kindOf[index]] !== NOWHERE; index++) {
        length = ends[index] - start;
        this.#ends[this.count] = this.bodyLength + length;
        this.#labels[this.count++] = labels[kindOf[index]];
      }
      if (length > 0)
        this.#buffer.set(
          new Uint8Array(buffer, byteOffset + start, length),
          this.#bodyStart + this.bodyLength,
        );
      this.bodyLength += length;
      if (index === ends.length) return;
    }
  }

  #sumBody(): number {
    const { value, length } = this.#checksum;
    if (length === this.bodyLength) return value;
    const added = this.#buffer.subarray(this.#bodyStart + length, this.#bodyStart + this.bodyLength);
    this.#checksum = { value: crc32(added, value), length: this.bodyLength };
    return this.#checksum.value;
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
