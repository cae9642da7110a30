// Splits the work into test changes and source changes, and builds the trees that combine one with the other's original.

import { readFileSync } from "node:fs";
import { relative, resolve } from "node:path";
import { expandRecipes, parsePrograms } from "../../process/parse-command.ts";
import { ignoreErrors } from "../../util/errors.ts";
import type { Change } from "../git/diff.ts";
import { describeChange } from "../git/diff.ts";
import { DELETED_MODE, type EntryChange, isDeleted, type ObjectStore, type TreeEntry } from "../git/object-store.ts";
import type { RawPath } from "../git/paths.ts";
import { decodeRawPath } from "../git/paths.ts";
import type { Manifest } from "../state/manifest.ts";
import { createFileClassifier, type FileKind } from "./file-kinds.ts";
import { combineManifests, isMixedManifest, listChangedSectionKinds, type SectionKind } from "./manifest-sections.ts";

/** One changed file. A manifest such as package.json appears once for each kind of section that changed in it. */
export interface ClassifiedChange {
  path: string;
  kind: FileKind;
  isAdded: boolean;
  isDeleted: boolean;
}

interface Part extends ClassifiedChange {
  entry: EntryChange;
  manifestTexts?: { before: string; after: string };
}

export function isTestChange({ kind }: ClassifiedChange): boolean {
  return kind === "test" || kind === "configuration";
}

/** Lists the files that `command` runs, relative to the project's root. */
export function listCommandScripts(command: string | undefined, { project, checkout }: Manifest): string[] {
  const readFile = (name: string): string | undefined =>
    ignoreErrors(() => readFileSync(resolve(project, name), "utf8"));
  const { scripts } = parsePrograms(command ? expandRecipes(command, readFile) : "");
  return scripts.map((word) => relative(checkout.root, resolve(project, word)));
}

/** Returns each word of the criteria as a path relative to the project's root. A pytest node ID counts as its file. */
export function listCriteriaPaths({ config, project, checkout }: Manifest): Set<string> {
  const words = config.criteria?.split(/[\s;&|()'"]+|::/) ?? [];
  return new Set(words.map((word) => relative(checkout.root, resolve(project, word))));
}

export function createTaskClassifier(manifest: Manifest): (path: string) => FileKind {
  const { criteria, testFiles } = manifest.config;
  const classify = createFileClassifier({ testFiles, scripts: listCommandScripts(criteria, manifest) });
  return (path) => (path === manifest.plan?.path ? "documentation" : classify(path));
}

/** Counts the tests and the scripts that the criteria run. Runner configuration does not count. */
export function countTestFiles(paths: Iterable<RawPath>, manifest: Manifest): number {
  const classify = createTaskClassifier(manifest);
  const scripts = new Set(listCommandScripts(manifest.config.criteria, manifest));
  return [...paths].map(decodeRawPath).filter((path) => classify(path) === "test" || scripts.has(path)).length;
}

const INSTRUCTION_FILE = /(^|\/)(AGENTS(\.override)?|CLAUDE)\.md$|(^|\/)\.(pi|agents)\//i;
const RULES_FILE = /(^|\/)(\.gitignore|\.gitattributes|\.gitlab-ci\.yml)$|(^|\/)\.(github|ci|husky)\//;

/** Describes the changes that could affect how the work is judged, such as "deleted test: a.test.js". */
export function describeCheckChanges(changes: Change[], manifest: Manifest): string[] {
  const classify = createTaskClassifier(manifest);
  const getNoun = ({ kind, path, from = path }: Change): string | undefined => {
    if (INSTRUCTION_FILE.test(from)) return "agent instructions";
    if (classify(from) === "configuration" || isMixedManifest(from)) return "check configuration";
    if (classify(from) === "test" && kind !== "added") return "test";
    return RULES_FILE.test(from) ? "project rules" : undefined;
  };
  // A file that only moved comes last.
  const ordered = changes.toSorted((a, b) => Number(a.similarity === 100) - Number(b.similarity === 100));
  return ordered.flatMap((change) => {
    const noun = getNoun(change);
    return noun ? describeChange(change, noun) : [];
  });
}

export class WorkSplit {
  readonly changes: readonly ClassifiedChange[];
  readonly #store: ObjectStore;
  readonly #tree: string;
  readonly #parts: Part[];

  private constructor(store: ObjectStore, tree: string, parts: Part[]) {
    this.#store = store;
    this.#tree = tree;
    this.#parts = parts;
    this.changes = parts;
  }

  static async create(
    store: ObjectStore,
    base: string,
    tree: string,
    classify: (path: string) => FileKind,
  ): Promise<WorkSplit> {
    const parts: Part[] = [];
    for (const entry of await store.diffTrees(base, tree)) {
      const path = decodeRawPath(entry.path);
      const change = { path, entry, isAdded: isDeleted(entry.previous), isDeleted: isDeleted(entry) };
      if (!isMixedManifest(path) || change.isAdded || change.isDeleted) {
        parts.push({ ...change, kind: classify(path) });
        continue;
      }
      const manifestTexts = { before: await store.readBlob(entry.previous.id), after: await store.readBlob(entry.id) };
      for (const kind of listChangedSectionKinds(path, manifestTexts.before, manifestTexts.after)) {
        parts.push({ ...change, kind, manifestTexts });
      }
    }
    return new WorkSplit(store, tree, parts);
  }

  /** Returns the work's tree with the changes that `shouldRevert` selects taken back. */
  async revertChanges(shouldRevert: (change: ClassifiedChange) => boolean): Promise<string> {
    const entries: TreeEntry[] = [];
    for (const [entry, parts] of Map.groupBy(this.#parts.filter(shouldRevert), (part) => part.entry)) {
      const { path = "", manifestTexts } = parts[0] ?? {};
      if (!manifestTexts) {
        entries.push(entry.previous);
        continue;
      }
      const allKinds: SectionKind[] = ["configuration", "dependency", "source"];
      const keptKinds = new Set(allKinds.filter((kind) => !parts.some((part) => part.kind === kind)));
      const text = combineManifests(path, manifestTexts.before, manifestTexts.after, keptKinds);
      entries.push({ ...entry, id: await this.#store.writeBlob(text) });
    }
    return this.#store.editTree(this.#tree, entries);
  }

  /** Returns the work's tree without the source files that it changed. */
  removeChangedSource(): Promise<string> {
    const removed = this.#parts.filter(({ kind, manifestTexts }) => kind === "source" && !manifestTexts);
    return this.#store.editTree(
      this.#tree,
      removed.map(({ entry }) => ({ ...entry, mode: DELETED_MODE })),
    );
  }

  /** Describes the changed dependencies. It is empty if none changed, and equal for equal dependencies. */
  describeDependencies(): string {
    const describe = ({ path, entry, manifestTexts }: Part): string =>
      manifestTexts
        ? path + combineManifests(path, manifestTexts.before, manifestTexts.after, new Set(["dependency"]))
        : path + entry.id;
    return this.#parts
      .filter(({ kind }) => kind === "dependency")
      .map(describe)
      .join("\n");
  }
}
