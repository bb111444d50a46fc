// Node gives each read of a stream new memory, and V8 lets some 30 MiB of it pile up before it collects any.
// The first use of `free` makes V8 compile all its code on bytes again, so it is only for where much would pile up.
import { MiB } from './units.js';

let nowhere: InstanceType<typeof MessageChannel>['port1'] | undefined;

/** Gives back the memory of a chunk that nothing will read again. A view of a larger buffer is left alone. */
export function free({ buffer, length }: Buffer): void {
  if (length !== buffer.byteLength) return;
  if (!nowhere) {
    nowhere = new MessageChannel().port1;
    nowhere.close();
  }
  // What is transferred to a closed port is dropped. `ArrayBuffer#transfer` would say it better, but needs Node 21.
  nowhere.postMessage(undefined, [buffer as ArrayBuffer]);
}

export function freeIfLarge(bytes: Buffer): void {
  if (bytes.length >= MiB) free(bytes);
}

/** Copies a chunk into `target` and frees it. Gives its length. */
export function move(chunk: Buffer, target: Buffer, at: number): number {
  const length = chunk.copy(target, at);
  free(chunk);
  return length;
}
