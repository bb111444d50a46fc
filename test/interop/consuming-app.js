// A worker that adds each record's `amount` to a hash in Redis. Redis refuses an amount that is no integer.
import { once } from 'node:events';
import { connect } from 'node:net';
import { open } from 'topiclog';

/** A connection for each command, so that none is left broken after an outage. */
async function redis(command) {
  const socket = connect('redis.sock').setEncoding('utf8');
  socket.write(`${command}\r\n`);
  const hungUp = () => socket.destroy(new Error('Redis hung up'));
  const [reply] = await once(socket.once('end', hungUp), 'data');
  socket.destroy();
  if (reply.startsWith('-')) throw new Error(reply.slice(1).trim());
}

const pipeline = await open();
pipeline.consume('audit/db', ({ record }) => redis(`HINCRBY seen ${record.n} ${record.amount}`), {
  prefetch: 20,
});
process.once('SIGTERM', () => pipeline.close());
