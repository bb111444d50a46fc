// Which files `paths` and `exclude` mean.
import { existsSync, readdirSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';
import { globSync } from 'tinyglobby';
import { describeError } from '../../support/text.js';
import { type Entry, entryAt, unlessMissing } from './entry.js';
import { excludedBy, includedBy, isGlob, splitGlob } from './globs.js';
import { unreachableTarget } from './links.js';
import type { FileSourceOptions } from './options.js';
import { sortedByName } from './rotation/names.js';

export interface Listing {
  /** By path, in the order of `paths`. */
  files: Map<string, Entry>;
  /** Where a file that matches could appear next. */
  folders: Set<string>;
  /** The paths, and the globs, that gave no file. */
  missing: string[];
  unmatched: string[];
  /** Why a path cannot be read. */
  problems: Map<string, string>;
  /** The links that would be read or searched, and the places that they lead to in vain. */
  brokenLinks: Map<string, string>;
}

const OTHER_ARCHIVE = /\.(bz2|lz4|xz|zip|zst)$/;

function whyUnreadable({ path, kind }: Entry): string | undefined {
  if (kind === 'folder') return `it is a folder; name the files in it, as in "${join(path, '*.log')}"`;
  if (kind === 'other')
    return 'it is a pipe or a device; "topiclog run" reads a pipe that it is given by name';
  if (OTHER_ARCHIVE.test(path)) return 'it is compressed, and gzip is the only compression that is read';
  return undefined;
}

export class Paths {
  readonly #paths: string[];
  readonly #isExcluded: (path: string) => boolean;

  constructor(
    { paths, exclude }: Pick<FileSourceOptions, 'paths' | 'exclude'>,
    baseDir: string,
    isOwnOutput: (path: string) => boolean,
  ) {
    this.#paths = paths.map((path) => resolve(baseDir, path));
    const isExcluded = excludedBy(exclude, baseDir);
    this.#isExcluded = (path) => isExcluded(path) || isOwnOutput(path);
  }

  /** A test of whether a file at some path would be read, were it there. */
  scope(): (path: string) => boolean {
    const isIncluded = includedBy(this.#paths);
    return (path) => isIncluded(path) && !this.#isExcluded(path);
  }

  list(): Listing {
    const listing: Listing = {
      files: new Map(),
      folders: new Set(),
      missing: [],
      unmatched: [],
      problems: new Map(),
      brokenLinks: new Map(),
    };
    for (const path of this.#paths) {
      const { root, pattern } = splitGlob(path);
      listing.folders.add(root);
      this.#checkLink(join(root, pattern.split(sep, 1)[0]), listing);
      if (existsSync(path) || !isGlob(pattern)) {
        if (!this.#add(path, listing)) listing.missing.push(path);
        continue;
      }
      const { matches, otherLinks } = expand(root, pattern, listing);
      for (const link of otherLinks) this.#checkLink(link, listing);
      if (matches.length === 0) listing.unmatched.push(path);
      for (const match of matches) this.#add(match, listing);
    }
    return listing;
  }

  #checkLink(path: string, { brokenLinks }: Listing): void {
    const target = unreachableTarget(path);
    if (target !== undefined && !this.#isExcluded(path)) brokenLinks.set(path, target);
  }

  /** False if nothing is at the path. */
  #add(path: string, { files, problems }: Listing): boolean {
    if (this.#isExcluded(path)) return true;
    try {
      const entry = entryAt(path);
      if (!entry) return false;
      const problem = whyUnreadable(entry);
      if (problem) problems.set(path, problem);
      else files.set(path, entry);
    } catch (error) {
      problems.set(path, describeError(error));
    }
    return true;
  }
}

/** `otherLinks` are those that fit the glob, or its first steps, and are no match: the glob leaves out a broken link. */
function expand(
  root: string,
  pattern: string,
  { folders, problems }: Listing,
): { matches: string[]; otherLinks: string[] } {
  const links = new Set<string>();
  // The glob's walk shows which folders matter, and would pass over one that cannot be read in silence.
  const readFolder = (folder: string, options: { withFileTypes: true }): unknown[] => {
    try {
      const items = unlessMissing(() => readdirSync(folder, options));
      if (items) folders.add(resolve(folder));
      for (const item of items ?? []) if (item.isSymbolicLink()) links.add(resolve(folder, item.name));
      return items ?? [];
    } catch (error) {
      problems.set(resolve(folder), describeError(error));
      return [];
    }
  };
  const fs = { readdirSync: readFolder as typeof readdirSync };
  const found = globSync(pattern, { cwd: root, expandDirectories: false, fs });
  const matches = sortedByName(found, (match) => match).map((match) => join(root, match));
  if (links.size > 0) for (const match of matches) links.delete(match);
  if (links.size === 0) return { matches, otherLinks: [] };
  const fits = includedBy(
    pattern.split(sep).map((_, index, steps) => join(root, ...steps.slice(0, index + 1))),
  );
  return { matches, otherLinks: [...links].filter(fits) };
}
