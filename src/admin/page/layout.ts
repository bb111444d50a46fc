// Lays JSON out token by token. Parsing it would round large integers and drop repeated names.

/** A string, number, boolean or null in a record. */
export interface Field {
  /** The names and the indexes in arrays that lead to it. */
  path: (string | number)[];
  json: string;
}

const TOKEN = /"(?:[^"\\]|\\.)*"?|\{\}|\[\]|[{}[\],:]|[^\s"{}[\],:]+/g;
const MAX_INDENTS = 20;

/** Indented text, with each field's value apart. A line that was cut short ends in plain text. */
export function layOut(line: string): (string | Field)[] {
  const tokens = line.match(TOKEN) ?? [];
  const path: Field['path'] = [];
  const newLine = (): string => `\n${'  '.repeat(Math.min(path.length, MAX_INDENTS))}`;
  return tokens.map((token, index) => {
    const next = tokens[index + 1];
    const last = path.length - 1;
    switch (token) {
      case '{':
      case '[':
        path.push(token === '[' ? 0 : '');
        return token + newLine();
      case '}':
      case ']':
        path.pop();
        return newLine() + token;
      case ',':
        if (typeof path[last] === 'number') path[last]++;
        return token + newLine();
      case ':':
        return ': ';
      case '{}':
      case '[]':
        return token;
      default:
        if (next === ':') path[last] = JSON.parse(token);
        return [',', '}', ']'].includes(next) ? { path: [...path], json: token } : token;
    }
  });
}
