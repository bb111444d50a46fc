// Finds text that YAML would silently read otherwise than meant, such as an unquoted * or #.
// A character is shielded from the parser by moving it into Unicode's private area, so no position changes.
import { CST, Lexer } from 'yaml';

/** A problem at an offset in the file. */
export interface TextProblem {
  offset: number;
  message: string;
  /** Parsing stops here. */
  fatal?: boolean;
}

const PRIVATE_AREA = 0xf700;
const shield = (text: string): string =>
  text.replace(/[{}[\],*#]/g, (mark) => String.fromCharCode(PRIVATE_AREA + mark.charCodeAt(0)));
export const unshield = (text: string): string =>
  text.replace(/[\uf700-\uf77f]/g, (mark) => String.fromCharCode(mark.charCodeAt(0) - PRIVATE_AREA));

/** `${VAR:-default}` and `{system}`, whose braces YAML would take for a mapping. */
const BRACED = /\$\{\w+(?::?[-?](?:[^{}\n]|\{[^{}\n]*\})*)?\}|\{\w+\}/g;
/** A comment that is really the pattern `#` or `#.error`. */
const HASH_PATTERN = /^#(?:\.[^\s,\]]+|(?=\s*(?:$|[,\]])|\s+#))/;

function* tokens(text: string): Generator<{ source: string; offset: number; type: string | null }> {
  let offset = 0;
  let inScalar = false;
  for (const source of new Lexer().lex(text)) {
    const type: string | null = inScalar ? 'plain' : CST.tokenType(source);
    inScalar = type === 'scalar';
    if (inScalar || type === 'doc-mode' || type === 'flow-error-end') continue;
    yield { source, offset, type };
    offset += source.length;
  }
}

function unquotedPatterns(text: string): TextProblem[] {
  const problems: TextProblem[] = [];
  const anchors = new Set<string>();
  let lineSoFar = '';
  for (const { source, offset, type } of tokens(text)) {
    if (type === 'anchor') anchors.add(source.slice(1));
    if (type === 'alias' && !anchors.has(source.slice(1))) {
      // Only a pattern is repeated, since anything else may be a password.
      const message = /^\*(\.|$)/.test(source)
        ? `in YAML a leading * starts an alias; write "${source}" in quotes`
        : 'a leading * starts an alias, and no anchor of its name comes before; add one, or put the value in quotes';
      problems.push({ offset, message });
    }
    const [pattern] = (type === 'comment' && HASH_PATTERN.exec(source)) || [];
    if (pattern && (/(bindings:|-|\[|,)$/.test(lineSoFar) || /^#\.\S+,$/.test(source))) {
      problems.push({
        offset,
        message: `in YAML a leading # starts a comment; write "${pattern}" in quotes`,
      });
    }
    if (type !== 'space') lineSoFar = type === 'newline' ? '' : lineSoFar.slice(-16) + source;
  }
  return problems;
}

/** What word processors, web pages and other encodings leave in a file. Comments may hold anything. */
function strayCharacters(text: string): TextProblem[] {
  const problems: TextProblem[] = [];
  let atLineStart = true;
  for (const { source, offset, type } of tokens(text)) {
    const find = (stray: RegExp, message: string, fatal = true): void => {
      const index = source.search(stray);
      if (index >= 0) problems.push({ offset: offset + index, message, fatal });
    };
    if (type !== 'comment') {
      find(/[\0\uFFFD]/, 'this is not UTF-8, but perhaps UTF-16 or Latin-1; save the file as UTF-8');
    }
    if (type === 'plain') {
      find(/(?<=^|:)\u00A0/, 'this is a no-break space; replace it with a plain one');
      find(/^```/, 'this is a Markdown fence, copied with the config; remove it, and the one at the end');
      find(/^\/\/ /, 'a comment starts with #, not with //');
      find(/^[“”„‘’]/, 'YAML does not take curly quotes; use straight ones', false);
    }
    if (type === 'space' && atLineStart && /^[^\s#]/.test(text.charAt(offset + source.length))) {
      if (!/^\s*\{/.test(text)) find(/\t/, 'YAML does not take tabs as indentation; use spaces');
    }
    atLineStart = type === 'newline' || (atLineStart && type === 'space');
  }
  return problems;
}

/** Finds the problems, and gives a text in which they and our own braces no longer trouble the parser. */
export function findPitfalls(text: string): { shielded: string; problems: TextProblem[] } {
  let shielded = text.replace(BRACED, shield);
  const problems = strayCharacters(shielded);
  // A false comment hides the rest of its line, which may hold more patterns.
  for (let found = unquotedPatterns(shielded); found.length > 0; found = unquotedPatterns(shielded)) {
    const offsets = new Set(found.map(({ offset }) => offset));
    shielded = shielded.replace(/[*#]/g, (mark, offset) => (offsets.has(offset) ? shield(mark) : mark));
    problems.push(...found);
  }
  return { shielded, problems };
}
