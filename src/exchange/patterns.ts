// How the keys that two patterns match relate.
import { wordsOf } from './topic-exchange.js';

type WordTest = (a: string, b: string) => boolean;

/** Whether the patterns can be walked to their ends together. `b`'s `#` stretches only if `isMutual`. */
function align(a: string[], b: string[], fits: WordTest, isMutual: boolean): boolean {
  const tried = new Set<number>();
  function from(i: number, j: number): boolean {
    const place = i * (b.length + 1) + j;
    if (i > a.length || j > b.length || tried.has(place)) return false;
    tried.add(place);
    if (a[i] === '#' || (isMutual && b[j] === '#')) return from(i + 1, j) || from(i, j + 1);
    if (i === a.length || j === b.length) return i === a.length && j === b.length;
    return fits(a[i], b[j]) && from(i + 1, j + 1);
  }
  return from(0, 0);
}

/** Whether some key matches both. */
export const overlaps = (a: string, b: string): boolean =>
  align(wordsOf(a), wordsOf(b), (x, y) => x === y || x === '*' || y === '*', true);

/** True only if `wide` matches every key that `narrow` does. */
export const covers = (wide: string, narrow: string): boolean =>
  align(wordsOf(wide), wordsOf(narrow), (x, y) => x === y || (x === '*' && y !== '#'), false);
