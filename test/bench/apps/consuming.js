// An app that takes `count` records from a durable queue, parses each, and acknowledges it after an async handler.
import { connect } from 'amqplib';
import { open } from 'topiclog';

const { count, prefetch, url } = JSON.parse(process.argv[2]);
const seen = new Uint8Array(count);
let calls = 0;
let finish;
const finished = new Promise((resolve) => {
  finish = resolve;
});

async function handle({ record }) {
  seen[record.n] = 1;
  if (++calls === count) setImmediate(finish);
}

let began;
if (url) {
  const connection = await connect(url, { noDelay: true });
  const channel = await connection.createChannel();
  await channel.prefetch(prefetch);
  began = performance.now();
  await channel.consume('bench', async (message) => {
    await handle({ record: JSON.parse(message.content) });
    channel.ack(message);
  });
  await finished;
  await channel.close();
  await connection.close();
} else {
  const pipeline = await open({ deliver: false });
  began = performance.now();
  pipeline.consume('bench/app', handle, { prefetch });
  await finished;
  await pipeline.close();
}
const seconds = (performance.now() - began) / 1000;
console.log(JSON.stringify({ seconds, calls, distinct: seen.reduce((sum, each) => sum + each, 0) }));
