// The messages of OTLP's logs, without the fields that topiclog neither reads nor writes.
import { type Schema, schemaOf } from './reader.js';

export const ANY_VALUE: Schema = schemaOf({
  stringValue: [1, 'string'],
  boolValue: [2, 'bool'],
  intValue: [3, 'int'],
  doubleValue: [4, 'double'],
  arrayValue: [5, () => ARRAY],
  kvlistValue: [6, () => PAIRS],
  bytesValue: [7, 'bytes'],
});
export const KEY_VALUE = schemaOf({ key: [1, 'string'], value: [2, () => ANY_VALUE] });
export const ARRAY = schemaOf({ values: [1, () => ANY_VALUE] });
export const PAIRS = schemaOf({ values: [1, () => KEY_VALUE] });

export const LOG_RECORD = schemaOf({
  timeUnixNano: [1, 'fixed64'],
  severityNumber: [2, 'int'],
  severityText: [3, 'string'],
  body: [5, () => ANY_VALUE],
  attributes: [6, () => KEY_VALUE],
  // Every record of the SDKs has it, and an unknown name is slow to pass.
  droppedAttributesCount: [7, 'int'],
  traceId: [9, 'id'],
  spanId: [10, 'id'],
  observedTimeUnixNano: [11, 'fixed64'],
  eventName: [12, 'string'],
});
export const SCOPE = schemaOf({
  name: [1, 'string'],
  version: [2, 'string'],
  attributes: [3, () => KEY_VALUE],
});
export const SCOPE_LOGS = schemaOf({ scope: [1, () => SCOPE], logRecords: [2, () => LOG_RECORD] });
export const RESOURCE = schemaOf({ attributes: [1, () => KEY_VALUE] });
export const RESOURCE_LOGS = schemaOf({ resource: [1, () => RESOURCE], scopeLogs: [2, () => SCOPE_LOGS] });
export const REQUEST = schemaOf({ resourceLogs: [1, () => RESOURCE_LOGS] });

const PARTIAL_SUCCESS = schemaOf({ rejectedLogRecords: [1, 'int'], errorMessage: [2, 'string'] });
export const RESPONSE = schemaOf({ partialSuccess: [1, () => PARTIAL_SUCCESS] });
/** The body of a refusal. */
export const STATUS = schemaOf({ code: [1, 'int'], message: [2, 'string'] });
