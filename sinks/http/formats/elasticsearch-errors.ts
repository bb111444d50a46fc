// Who is to blame for an item's error in a bulk answer: the record, or the cluster and its set-up.

/** An error may quote a whole value. Its start says enough. */
const MAX_REASON_LENGTH = 2000;
const RECORD_STATUSES = [400, 413, 422];

/** Each of these is matched against "type: reason: cause". */
const SET_UP_FAULT =
  /^(invalid_index_name|index_closed|validation_exception|cluster_block|\w+: (Validation Failed|no write index|pipeline with id|Document ID is not supported|Failed to parse mapping|only write ops|index_not_found))/i;
/** The sink writes these fields itself, in every document. */
const OWN_FIELD = /^\w+: (\[\d+:\d+\] )?failed to parse field \[(@timestamp|logKey|log\.level)\]/;
const RECORD_FAULT =
  /^((mapper|document)_parsing_exception|\w+: (mapper \[|can't merge|Document contains at least one immense term|Limit of mapping depth|the document timestamp))/i;
const FIELD_LIMIT = /^\w+: (?:\[\d+:\d+\] )?(?:failed to parse: )*Limit of (?:total|nested) fields \[(\d+)\]/;
const FIELD_AT_FAULT = /(?:failed to parse field|mapping for|non object mapping|mapper) \[(\w+)\]/;
const MAPPING_RACE = /mapper \[.*\] cannot be changed from type|can't merge a non object mapping/;

export interface Item {
  status?: number;
  failure_store?: string;
  error?: {
    type?: string;
    reason?: string;
    caused_by?: { reason?: string };
    /** Set when an ingest pipeline failed on the document. */
    header?: { processor_type?: unknown };
  };
}

export interface ItemError {
  message: string;
  /** `mapping`: the index has no room for more fields. `unknown`: only other records' fate can tell. */
  blame: 'record' | 'cluster' | 'mapping' | 'unknown';
  /** The top-level field whose type the index refused. */
  field: string | undefined;
  fieldLimit: number;
  /** Two documents may have given a new field different types at once. The loser may fit the winner's type. */
  mayBeRace: boolean;
}

export function readItemError({ status = 0, error }: Item): ItemError {
  const message = [error?.type, error?.reason, error?.caused_by?.reason]
    .filter(Boolean)
    .map((part) => String(part).slice(0, MAX_REASON_LENGTH))
    .join(': ');
  const fieldLimit = Number(FIELD_LIMIT.exec(message)?.[1]);
  // A pipeline's processor fails on one document with a 500.
  const inPipeline =
    status === 500 && (error?.header?.processor_type || /processor_exception$/.test(error?.type ?? ''));
  let blame: ItemError['blame'] = 'unknown';
  if (!(RECORD_STATUSES.includes(status) || inPipeline) || SET_UP_FAULT.test(message)) blame = 'cluster';
  else if (fieldLimit >= 0) blame = 'mapping';
  else if (RECORD_FAULT.test(message) && !OWN_FIELD.test(message)) blame = 'record';
  const field = FIELD_AT_FAULT.exec(message)?.[1];
  return { message, blame, field, fieldLimit, mayBeRace: MAPPING_RACE.test(message) };
}
