// RFC 5424's structured data: `[id name="value" ...][id ...]`.
const ELEMENT = /\[([^ =\]"]+)/y;
// The bound keeps the expression's backtracking stack small. A value with more escapes stays in the text.
const PARAMETER = / ([^ =\]"]+)="([^"\\]*(?:\\.[^"\\]*){0,10000})"/sy;

export interface StructuredData {
  /** `{"id":{"name":"value"}}`, where a repeated name has a list. */
  json: string;
  /** As it stood in the message. */
  source: string;
}

/** Reads the structured data that `text` starts with; undefined if it is malformed. */
export function parseStructuredData(text: string): StructuredData | undefined {
  const elements: Record<string, Record<string, string | string[]>> = Object.create(null);
  let at = 0;
  const next = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const match = pattern.exec(text);
    if (match) at = pattern.lastIndex;
    return match;
  };

  for (let element = next(ELEMENT); element; element = next(ELEMENT)) {
    elements[element[1]] ??= Object.create(null);
    const values = elements[element[1]];
    for (let parameter = next(PARAMETER); parameter; parameter = next(PARAMETER)) {
      const [, name, escaped] = parameter;
      const value = escaped.includes('\\') ? escaped.replace(/\\(["\\\]])/g, '$1') : escaped;
      const earlier = values[name];
      if (Array.isArray(earlier)) earlier.push(value);
      else values[name] = earlier === undefined ? value : [earlier, value];
    }
    if (text[at++] !== ']') return undefined;
  }
  if (at === 0 || (at < text.length && text[at] !== ' ')) return undefined;
  return { json: JSON.stringify(elements), source: text.slice(0, at) };
}
