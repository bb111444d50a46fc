// Each datagram is one message. UDP cannot be paused, so while the pipeline has no room messages wait
// in memory, and past a bound they are counted and dropped.
import { createSocket, type RemoteInfo } from 'node:dgram';
import { isIPv6 } from 'node:net';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Input } from '../../ingest/input.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { formatCount, KiB, MiB } from '../../support/units.js';
import { sleep } from '../../support/wait.js';
import { bound } from '../listener/bind.js';
import { Pace } from '../pace.js';
import type { Source, SourceContext } from '../source.js';
import { SyslogInput } from './input.js';
import type { SyslogSourceOptions } from './options.js';

/** For all UDP sources together. Each may also gather one batch. */
const MAX_WAITING_BYTES = 16 * MiB;
let waitingByAll = 0;
/** What a waiting message takes besides its bytes. */
const MESSAGE_OVERHEAD_BYTES = 96;
const BATCH_BYTES = 256 * KiB;
/** The kernel's queue carries a burst while we are busy. Linux grants at most net.core.rmem_max. */
const KERNEL_QUEUE_BYTES = 6 * MiB;
const QUIET_MS = 20;
const STOP_GRACE_MS = 1000;

export async function startUdp(options: SyslogSourceOptions, context: SourceContext): Promise<Source> {
  const { listen } = options;
  const { name, report } = context;
  const socket = createSocket({
    type: isIPv6(listen.host) ? 'udp6' : 'udp4',
    recvBufferSize: KERNEL_QUEUE_BYTES,
  });
  const gathered = new SyslogInput(options, new ByteWriter(0));
  let gatheredBytes = 0;
  const batches: { input: Input; size: number }[] = [];
  const pace = new Pace();
  let received = 0;
  let dropped = 0;
  let flushing: Promise<void> | undefined;

  function receive(datagram: Buffer, { address }: RemoteInfo): void {
    received++;
    pace.count(datagram.length);
    if (gatheredBytes >= BATCH_BYTES) pace.hurry();
    if (gatheredBytes >= BATCH_BYTES && waitingByAll < MAX_WAITING_BYTES) endBatch();
    if (gatheredBytes >= BATCH_BYTES) {
      dropped++;
      context.health.losses.note(1, 'the spool had no room, and UDP cannot be paused');
      report.sparingly(
        `${name} full`,
        `source ${name}: the spool has no room, and UDP messages are being dropped`,
      );
    } else {
      gathered.add(datagram.toString('latin1'), address);
      gatheredBytes += datagram.length + MESSAGE_OVERHEAD_BYTES;
    }
    flushing ??= flush();
  }

  function endBatch(): void {
    const input = gathered.take();
    batches.push({ input: { ...input, bytes: Buffer.from(input.bytes) }, size: gatheredBytes });
    waitingByAll += gatheredBytes;
    gatheredBytes = 0;
  }

  /** Hands over all that came in this turn of the event loop or while there was no room. */
  async function flush(): Promise<void> {
    await nextTurn();
    if (batches.length === 0) await pace.nextRound();
    do {
      await context.ready();
      if (batches.length === 0) endBatch();
      const [{ input, size }] = batches.splice(0, 1);
      waitingByAll -= size;
      void context.accept(input);
    } while (batches.length > 0 || gatheredBytes > 0);
    if (dropped > 0)
      report.say(`source ${name}: dropped ${formatCount(dropped, 'UDP message')} for want of room`);
    [dropped, flushing] = [0, undefined];
  }

  socket.on('message', receive).bind(listen.port, listen.host);
  await bound(socket, 'udp', listen, context).catch((error) => {
    socket.close();
    throw error;
  });
  return {
    async stop() {
      // What the kernel has queued is read first.
      const deadline = Date.now() + STOP_GRACE_MS;
      for (let before = -1; before !== received && Date.now() < deadline; await nextTurn()) {
        before = received;
        await sleep(QUIET_MS);
      }
      socket.close();
      pace.hurry();
      await flushing;
    },
  };
}
