// A record that is stored again gets a new sequence number and a new frame. Its origin keeps the id and the time
// that it had, as two columns of differences in the manifest, which cost a few bytes a record.
import type { Frame, Note, OriginColumns } from './frame.js';

/** What is left out is that of the frame which holds the record. */
export interface Origin {
  /** The sequence number that its id was made from, or a whole id from another spool. */
  id?: number | string;
  acceptedAt?: number;
  /** It is stored with the record's label. */
  note?: Note;
}

export class OriginEncoder {
  readonly columns: OriginColumns = { ids: [], times: [] };
  #id = 0;
  #time = 0;

  /** Indexes must rise. */
  set(index: number, { id, acceptedAt }: Origin): void {
    const { ids, times } = this.columns;
    while (ids.length < index) ids[times.push(null) - 1] = null;
    ids.push(typeof id === 'number' ? id - this.#id : (id ?? null));
    times.push(acceptedAt === undefined ? null : acceptedAt - this.#time);
    if (typeof id === 'number') this.#id = id;
    this.#time = acceptedAt ?? this.#time;
  }
}

/** Origins by column, with nothing left out. Many wait for a sink at once, so there is no object for each. */
export interface Origins {
  ids: (number | string)[];
  times: number[];
  notes: (Note | undefined)[];
}

const decoded = new WeakMap<Frame, Origins>();

/** Undefined for a frame of new records. */
export function originsOf(frame: Frame): Origins | undefined {
  const { origins, notes } = frame.manifest;
  if (!origins && Object.keys(notes).length === 0) return undefined;
  if (!decoded.has(frame)) decoded.set(frame, decode(frame));
  return decoded.get(frame);
}

function decode(frame: Frame): Origins {
  const { origins: stored, notes } = frame.manifest;
  const origins: Origins = { ids: [], times: [], notes: [] };
  for (let index = 0, lastId = 0, lastTime = 0; index < frame.count; index++) {
    const id = stored?.ids[index] ?? null;
    const time = stored?.times[index] ?? null;
    const note: Note | undefined = notes[frame.label(index)];
    if (typeof id === 'number') lastId += id;
    lastTime += time ?? 0;
    origins.ids.push(typeof id === 'number' ? lastId : (id ?? frame.sequence(index)));
    origins.times.push(time === null ? (note?.acceptedAt ?? frame.time) : lastTime);
    origins.notes.push(note);
  }
  return origins;
}
