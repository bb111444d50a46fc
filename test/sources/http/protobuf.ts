// Requests of OTLP and Loki, encoded by other code than the source's.
import protobuf from 'protobufjs';

const { root } = protobuf.parse(`
  syntax = "proto3";
  message Value {
    oneof value {
      string stringValue = 1; bool boolValue = 2; int64 intValue = 3; double doubleValue = 4;
      Values arrayValue = 5; Pairs kvlistValue = 6; bytes bytesValue = 7;
    }
  }
  message Values { repeated Value values = 1; }
  message Pairs { repeated Pair values = 1; }
  message Pair { string key = 1; Value value = 2; }
  message Log {
    fixed64 timeUnixNano = 1; int32 severityNumber = 2; string severityText = 3; Value body = 5;
    repeated Pair attributes = 6; fixed32 flags = 8; bytes traceId = 9; bytes spanId = 10;
    fixed64 observedTimeUnixNano = 11; string eventName = 12;
  }
  message Scope { string name = 1; string version = 2; repeated Pair attributes = 3; }
  message ScopeLogs { Scope scope = 1; repeated Log logRecords = 2; }
  message Resource { repeated Pair attributes = 1; }
  message ResourceLogs { Resource resource = 1; repeated ScopeLogs scopeLogs = 2; }
  message Export { repeated ResourceLogs resourceLogs = 1; }
  message Status { int32 code = 1; string message = 2; }

  message Timestamp { int64 seconds = 1; int32 nanos = 2; }
  message Label { string name = 1; string value = 2; }
  message Entry { Timestamp timestamp = 1; string line = 2; repeated Label structuredMetadata = 3; }
  message Stream { string labels = 1; repeated Entry entries = 2; }
  message Push { repeated Stream streams = 1; }
`);

export function encode(name: string, message: object) {
  const type = root.lookupType(name);
  return Buffer.from(type.encode(type.fromObject(message)).finish());
}

export const statusIn = (body: ArrayBuffer) =>
  root.lookupType('Status').decode(new Uint8Array(body)).toJSON();

/** OTLP's JSON differs from protobuf's own in giving ids in hex. */
export function otlpProtobuf(request: object) {
  const withBytes = (name: string, value: string) =>
    /^(trace|span)Id$/.test(name) ? Buffer.from(value, 'hex') : value;
  return encode('Export', JSON.parse(JSON.stringify(request), withBytes));
}

export function anyValue(value: unknown): object {
  if (value === null) return {};
  if (typeof value === 'string') return { stringValue: value };
  if (typeof value === 'boolean') return { boolValue: value };
  if (typeof value === 'number')
    return Number.isSafeInteger(value) ? { intValue: `${value}` } : { doubleValue: value };
  if (Array.isArray(value)) return { arrayValue: { values: value.map(anyValue) } };
  return { kvlistValue: { values: pairs(value as object) } };
}

export const pairs = (fields: object) =>
  Object.entries(fields).map(([key, value]) => ({ key, value: anyValue(value) }));

export const otlpRequest = (logRecords: object[], resource: object = { 'service.name': 'shop' }) => ({
  resourceLogs: [{ resource: { attributes: pairs(resource) }, scopeLogs: [{ logRecords }] }],
});
