// Topic routing as RabbitMQ does it. The patterns form a trie of words, and a key walks all its live branches
// at once, so a match costs at most words × nodes however many `#` there are.
// Each step of a walk is remembered, so a new key that ends in a new id costs a lookup for each word.

const MAX_KEYS = 10_000;
/** A full cache keeps its keys through so many misses. Else keys that never repeat would keep replacing it. */
const MAX_MISSES = 20 * MAX_KEYS;
/** For all positions together. Each counts as its nodes and ten more. */
const MAX_REMEMBERED_NODES = 100_000;

export interface Binding<T> {
  readonly pattern: string;
  readonly target: T;
}

class Node<T> {
  readonly children = new Map<string, Node<T>>();
  /** The targets of the pattern that ends here, each with its place in the order of binding. */
  readonly bound = new Map<T, Binding<T> & { order: number }>();

  constructor(readonly isHash: boolean) {}
}

/** The nodes that a key has reached after some of its words. */
interface Position<T> {
  readonly live: readonly Node<T>[];
  readonly byWord: Map<string, Position<T>>;
  targets: readonly T[] | undefined;
}

/** The empty key has no words, rather than one empty word. */
export const wordsOf = (key: string): string[] => (key === '' ? [] : key.split('.'));

const bindingsAt = <T>(nodes: readonly Node<T>[]): Binding<T>[] =>
  nodes.flatMap(({ bound }) => [...bound.values()]).sort((a, b) => a.order - b.order);

export class TopicExchange<T> {
  readonly #root = new Node<T>(false);
  readonly #routes = new Map<string, readonly T[]>();
  #misses = 0;
  #start: Position<T> | undefined;
  #rememberedNodes = 0;
  #serial = 0;

  /** In a pattern, `*` is one word and `#` is zero or more. Binding the same pair again changes nothing. */
  bind(pattern: string, target: T): void {
    let node = this.#root;
    for (const word of wordsOf(pattern)) {
      const child = node.children.get(word) ?? new Node<T>(word === '#');
      node.children.set(word, child);
      node = child;
    }
    if (!node.bound.has(target)) node.bound.set(target, { pattern, target, order: this.#serial++ });
    this.#forget();
  }

  /** Says whether there was such a binding. */
  unbind(pattern: string, target: T): boolean {
    const words = wordsOf(pattern);
    const path = [this.#root];
    for (const word of words) {
      const child = path[path.length - 1].children.get(word);
      if (child === undefined) return false;
      path.push(child);
    }
    if (!path[words.length].bound.delete(target)) return false;
    for (const [depth, word] of [...words.entries()].reverse()) {
      const { bound, children } = path[depth + 1];
      if (bound.size + children.size === 0) path[depth].children.delete(word);
    }
    this.#forget();
    return true;
  }

  /** The targets that `key` reaches, each once, in the order in which their matching patterns were bound. */
  route(key: string): readonly T[] {
    const targets = this.#routes.get(key);
    if (targets !== undefined) return targets;
    const end = this.#walk(key);
    end.targets ??= Object.freeze([...new Set(bindingsAt(end.live).map(({ target }) => target))]);
    if (this.#routes.size < MAX_KEYS) this.#routes.set(key, end.targets);
    else if (++this.#misses % MAX_MISSES === 0) this.#routes.clear();
    return end.targets;
  }

  /** The bindings that match `key`, in the order in which they were made. */
  matches(key: string): Binding<T>[] {
    return bindingsAt(this.#walk(key).live).map(({ pattern, target }) => ({ pattern, target }));
  }

  #forget(): void {
    this.#routes.clear();
    this.#start = undefined;
  }

  #walk(key: string): Position<T> {
    if (this.#start === undefined || this.#rememberedNodes > MAX_REMEMBERED_NODES) {
      this.#rememberedNodes = 0;
      this.#start = this.#positionAt([this.#root]);
    }
    let position = this.#start;
    for (let start = 0, end = 0; end < key.length; start = end + 1) {
      end = key.indexOf('.', start);
      if (end === -1) end = key.length;
      position = this.#after(position, key.slice(start, end));
    }
    return position;
  }

  #after(position: Position<T>, word: string): Position<T> {
    const { live, byWord } = position;
    let next = byWord.get(word);
    if (next !== undefined) return next;
    // All words that no pattern names here lead where `*` does, and share its entry.
    if (word !== '*' && !live.some(({ children }) => children.has(word))) return this.#after(position, '*');
    next = this.#positionAt(
      live.flatMap((node) => [
        node.isHash ? node : undefined,
        node.children.get(word),
        node.children.get('*'),
      ]),
    );
    byWord.set(word, next);
    return next;
  }

  /** Reaching a node reaches the `#` under it too, which may match no word. */
  #positionAt(reached: readonly (Node<T> | undefined)[]): Position<T> {
    const live = new Set<Node<T>>();
    for (let node of reached) for (; node && !live.has(node); node = node.children.get('#')) live.add(node);
    this.#rememberedNodes += 10 + live.size;
    return { live: [...live], byWord: new Map(), targets: undefined };
  }
}
