// OTLP in protobuf, as a layer around its JSON: the request is converted on its way out, and the answer on its way in.
import { REQUEST, RESPONSE, STATUS } from '../../../src/protobuf/otlp.js';
import { toBinary, toObject } from '../../../src/protobuf/transcode.js';
import type { Answer } from '../connection.js';
import type { Post } from './format.js';

export const inProtobuf =
  (post: Post): Post =>
  (batch, codec) =>
    post(batch, { ...codec, encode: (part, out) => toBinary(codec.encode(part, out), REQUEST), textOf });

function textOf({ status, headers, body }: Answer): string {
  try {
    if (/protobuf/i.test(headers['content-type'] as string))
      return JSON.stringify(toObject(body, status < 300 ? RESPONSE : STATUS));
  } catch {} // A gateway may keep the type and give its own words.
  return body.toString();
}
