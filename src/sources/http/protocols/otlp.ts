// OTLP/HTTP logs. A log record's body is the event's line, and its attributes are top-level fields.
import type { ServerResponse } from 'node:http';
import { CLOSE_BRACE, COMMA } from '../../../json/ascii.js';
import type { ByteWriter } from '../../../json/byte-writer.js';
import { forEachField } from '../../../json/top-fields.js';
import { BinaryReader } from '../../../protobuf/binary-reader.js';
import { JsonReader } from '../../../protobuf/json-reader.js';
import {
  ANY_VALUE,
  LOG_RECORD,
  REQUEST,
  RESOURCE,
  RESOURCE_LOGS,
  SCOPE,
  SCOPE_LOGS,
  STATUS,
} from '../../../protobuf/otlp.js';
import { headOf, type Reader, valuesOf } from '../../../protobuf/reader.js';
import { toBinary } from '../../../protobuf/transcode.js';
import { eventTimeOfNanos } from '../../events.js';
import { levelOfSeverity } from '../../otlp-severity.js';
import { sendJson } from '../refusal.js';
import { writeChoice, writePair } from './otlp-values.js';
import type { Protocol, RequestEvents } from './protocol.js';

const RECORD_FIELDS: Record<string, string> = {
  traceId: 'trace_id',
  spanId: 'span_id',
  eventName: 'event_name',
};
/** The gRPC codes for HTTP statuses. Any other is INVALID_ARGUMENT. */
const CODES: Record<number, number> = { 401: 16, 403: 7, 405: 12, 413: 8, 503: 14 };
const INVALID_ARGUMENT = 3;

/** `"name":value`, with its name. */
type Member = [name: string, json: string];

const member = (name: string, json: string): Member => [name, `"${name}":${json}`];

const otlp: Protocol = {
  name: 'an OTLP logs request',

  read(body, isJson, events) {
    const reader = isJson ? new JsonReader(body) : new BinaryReader(body);
    const request = new LogsRequest(reader, events);
    if (reader instanceof JsonReader) reader.expect(REQUEST);
    for (const at of valuesOf(reader, reader.root, REQUEST, 'resourceLogs')) request.readResourceLogs(at);
  },

  accept: (response, isJson) => (isJson ? sendJson(response, 200, {}) : sendProtobuf(response, 200)),

  refuse(response, { status, message, headers }, isJson) {
    const body = { code: CODES[status] ?? INVALID_ARGUMENT, message };
    if (isJson) sendJson(response, status, body, headers);
    else sendProtobuf(response, status, toBinary(Buffer.from(JSON.stringify(body)), STATUS), headers);
  },
};

export default otlp;

function sendProtobuf(response: ServerResponse, status: number, body?: Uint8Array, headers = {}): void {
  response.writeHead(status, { ...headers, 'content-type': 'application/x-protobuf' }).end(body);
}

class LogsRequest {
  readonly #pairs: ByteWriter;
  readonly #body: ByteWriter;

  constructor(
    private readonly reader: Reader,
    private readonly events: RequestEvents,
  ) {
    this.#pairs = events.partWriter();
    this.#body = events.partWriter();
  }

  readResourceLogs(message: number): void {
    const { reader } = this;
    const resource = headOf(reader, message, RESOURCE_LOGS);
    const ofResource = resource === undefined ? [] : this.#resource(resource);
    for (const scopeLogs of valuesOf(reader, message, RESOURCE_LOGS, 'scopeLogs')) {
      const scope = headOf(reader, scopeLogs, SCOPE_LOGS);
      const shared = scope === undefined ? ofResource : [...ofResource, ...this.#scope(scope)];
      for (const at of valuesOf(reader, scopeLogs, SCOPE_LOGS, 'logRecords')) this.#readLogRecord(at, shared);
    }
  }

  #resource(message: number): Member[] {
    for (const at of valuesOf(this.reader, message, RESOURCE, 'attributes')) this.#addPair(at);
    const json = `{${this.#takePairs()}}`;
    if (json === '{}') return [];
    const service = fieldIn(json, 'service.name');
    // That is what the SDKs send when they were given no name.
    const isNamed = service && !service.startsWith('"unknown_service');
    return [...(isNamed ? [member('system', service)] : []), member('resource', json)];
  }

  #scope(message: number): Member[] {
    const texts: Record<string, string | undefined> = {};
    const cursor = this.reader.open(message, SCOPE);
    for (let field = cursor.next(); field; field = cursor.next()) {
      if (field.type === 'string') texts[field.name] = this.reader.scalar(cursor.at, field.type) || undefined;
      else this.#addPair(cursor.at);
    }
    const attributes = this.#takePairs();
    const parts = [JSON.stringify(texts).slice(1, -1), attributes && `"attributes":{${attributes}}`];
    const json = parts.filter(Boolean).join();
    return json ? [member('scope', `{${json}}`)] : [];
  }

  #readLogRecord(message: number, shared: readonly Member[]): void {
    const { reader } = this;
    const lineStart = this.events.line.length;
    let [time, observed, severity, label] = ['', '', '', ''];
    let members = shared;
    const cursor = reader.open(message, LOG_RECORD);
    for (let field = cursor.next(); field; field = cursor.next()) {
      const { name, type } = field;
      const { at } = cursor;
      if (name === 'attributes') this.#addPair(at);
      else if (name === 'body') this.#writeBody(at, lineStart);
      else {
        const text = reader.scalar(at, type);
        if (name === 'timeUnixNano') time = text;
        else if (name === 'observedTimeUnixNano') observed = text;
        else if (name === 'severityNumber') severity = text;
        else if (name === 'severityText') label = text;
        // An id of zeros means that there is none.
        else if (name in RECORD_FIELDS && /[^0]/.test(text)) {
          const others = members.filter(([taken]) => taken !== RECORD_FIELDS[name]);
          members = [member(RECORD_FIELDS[name], JSON.stringify(text)), ...others];
        }
      }
    }
    const attributes = this.#takePairs();
    let fields = attributes;
    for (const [name, json] of members)
      if (!(attributes.includes(`"${name}":`) && fieldIn(`{${attributes}}`, name)))
        fields = fields ? `${fields},${json}` : json;
    const level = levelOfSeverity(severity) ?? (label || undefined);
    this.events.add({ time: eventTimeOfNanos(time.length > 9 ? time : observed), level, fields });
  }

  #writeBody(body: number, lineStart: number): void {
    const { reader } = this;
    const { line } = this.events;
    const cursor = reader.open(body, ANY_VALUE);
    for (let field = cursor.next(); field; field = cursor.next()) {
      const { at } = cursor;
      line.length = lineStart;
      if (field.type === 'string') reader.writeText(at, line);
      else {
        const json = this.#body;
        const isRecord = field.name === 'kvlistValue';
        json.clear();
        if (!isRecord) json.text('{"msg":');
        writeChoice(reader, field, at, json);
        if (!isRecord) json.byte(CLOSE_BRACE);
        line.copy(json.bytes, 0, json.length);
      }
    }
  }

  #addPair(at: number): void {
    if (this.#pairs.length > 0) this.#pairs.byte(COMMA);
    writePair(this.reader, at, this.#pairs);
  }

  #takePairs(): string {
    if (this.#pairs.length === 0) return '';
    const pairs = this.#pairs.bytes.toString('utf8', 0, this.#pairs.length);
    this.#pairs.clear();
    return pairs;
  }
}

/** The JSON of an object's first field of that name. */
function fieldIn(object: string, wanted: string): string | undefined {
  const bytes = Buffer.from(object);
  let json: string | undefined;
  forEachField(bytes, 0, (name, start, end) => {
    if (name === wanted) json ??= bytes.toString('utf8', start, end);
  });
  return json;
}
