// The formats that send records byte for byte.
import { CLOSE_BRACKET, COMMA } from '../../../src/json/ascii.js';
import { type Codec, type FormatFactory, USUAL_LIMITS } from './format.js';

const plain =
  (contentType: string, encode: Codec['encode']): FormatFactory =>
  () => ({ contentType, path: '/', limits: USUAL_LIMITS, deliver: (batch, post) => post(batch, { encode }) });

export const ndjson = plain('application/x-ndjson', (batch) => batch.bytes);

export const json = plain('application/json', (batch, out) => {
  out.text('[');
  out.copy(batch.bytes, 0, batch.bytes.length);
  const body = out.written();
  // Moved along by the bracket, each record's newline now stands at the next record's offset.
  for (let index = 1; index < batch.count; index++) body[batch.offset(index)] = COMMA;
  body[body.length - 1] = CLOSE_BRACKET;
  return body;
});
