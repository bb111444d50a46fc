import { frameWhole } from '../sample.js';
import type { SampleFramer } from '../type.js';
import { SyslogInput } from './input.js';
import type { SyslogSourceOptions } from './options.js';
import { SyslogFramer } from './tcp-framer.js';

const SENDER = '127.0.0.1';

export const frameSample: SampleFramer<SyslogSourceOptions> = (options, bytes) => {
  if (options.protocol !== 'udp') return frameWhole(new SyslogFramer(options, SENDER), bytes);
  const datagram = new SyslogInput(options);
  datagram.add(bytes.toString('latin1'), SENDER);
  return datagram.take();
};
