// The formats that send records byte for byte.
import { CLOSE_BRACKET, COMMA } from '../../../src/record/ascii.js';
import { type FormatFactory, USUAL_LIMITS } from './format.js';

export const ndjson: FormatFactory = () => ({
  contentType: 'application/x-ndjson',
  path: '/',
  limits: USUAL_LIMITS,
  encode: (batch) => batch.bytes,
});

export const json: FormatFactory = () => ({
  contentType: 'application/json',
  path: '/',
  limits: USUAL_LIMITS,
  encode(batch, out) {
    out.text('[');
    out.copy(batch.bytes, 0, batch.bytes.length);
    const body = out.written();
    // Moved along by the bracket, each record's newline now stands at the next record's offset.
    for (let index = 1; index < batch.count; index++) body[batch.offset(index)] = COMMA;
    body[body.length - 1] = CLOSE_BRACKET;
    return body;
  },
});
