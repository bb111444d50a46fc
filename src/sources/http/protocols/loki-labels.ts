// In Loki's protobuf a stream's labels are one string, as PromQL writes them: {app="shop", path="C:\\logs"}.

const LABEL = /\s*(?:([^\s,{}="]+)|"([^"]*)")\s*=\s*"/y;
const ESCAPE_OR_END = /\\(?:x[\da-fA-F]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)|"/gs;
const AFTER_VALUE = /\s*,?/y;
const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

export function* parseLabels(labels: string): Generator<[name: string, value: string]> {
  const text = labels.trim();
  const matchAt = (expression: RegExp, at: number): RegExpExecArray => {
    expression.lastIndex = at;
    const match = text.startsWith('{') && text.endsWith('}') && expression.exec(text);
    if (!match) throw new Error('a stream\'s labels are not like {app="shop", env="prod"}');
    return match;
  };
  for (let at = 1; text.slice(at, at + 100).trimStart() !== '}' && text !== ''; ) {
    const [opening, bare, quoted] = matchAt(LABEL, at);
    let value = '';
    for (at += opening.length; ; ) {
      const { 0: found, index } = matchAt(ESCAPE_OR_END, at);
      value += text.slice(at, index);
      at = index + found.length;
      if (found === '"') break;
      value += unescaped(found);
    }
    at += matchAt(AFTER_VALUE, at)[0].length;
    yield [bare ?? quoted, value];
  }
}

/** The escapes are Go's. */
const unescaped = (sequence: string): string =>
  sequence.length > 2
    ? String.fromCodePoint(Number.parseInt(sequence.slice(2), 16))
    : (ESCAPES[sequence[1]] ?? sequence[1]);
