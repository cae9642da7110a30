// The task's private git directory. It holds the base and every snapshot, so the user's repository gets none of them.

import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { generateId } from "../../process/environment-markers.ts";
import type { TaskDirectory } from "../state/directory.ts";
import { migrateStore } from "../state/migrations/task-files.ts";
import { buildConfigEnv, Git, joinFields, NO_HOOKS_CONFIG } from "./client.ts";
import type { RawPath } from "./paths.ts";

export const SUBMODULE_MODE = "160000";
export const DELETED_MODE = "000000";

/** User settings that would hide a change from a snapshot, run a program, or write a second index file. */
const NEUTRAL_CONFIG = [
  ...NO_HOOKS_CONFIG,
  "core.untrackedCache=false",
  "core.splitIndex=false",
  "core.ignoreStat=false",
  "core.safecrlf=false",
  "core.sparseCheckout=false",
  "index.sparse=false",
  "core.quotePath=false",
  "merge.directoryRenames=false",
];

/** A file in a tree. `DELETED_MODE` stands for a file that the tree lacks. */
export interface TreeEntry {
  path: RawPath;
  mode: string;
  id: string;
}

/** A path that differs between two trees. The inherited fields describe it in the second tree. */
export interface EntryChange extends TreeEntry {
  previous: TreeEntry;
}

/** A git client whose index file is deleted on disposal. */
export interface TemporaryIndex extends Disposable {
  git: Git;
  path: string;
}

export class ObjectStore {
  readonly path: string;
  readonly git: Git;
  readonly #pathsByTree = new Map<string, Promise<Set<RawPath>>>();

  /** `env` is added to the environment of every git command. */
  constructor(task: TaskDirectory, env: NodeJS.ProcessEnv = {}) {
    migrateStore(task);
    this.path = task.storeDirectory;
    this.git = new Git(this.path, { ...env, GIT_DIR: this.path, ...buildConfigEnv(NEUTRAL_CONFIG) });
  }

  get exists(): boolean {
    return existsSync(join(this.path, "HEAD"));
  }

  /** Opens an empty index for the files in `root`. The objects and the settings are the store's. */
  openIndex(root: string = this.path): TemporaryIndex {
    const path = join(this.path, `index-${generateId()}`);
    return {
      git: this.git.withEnv({ GIT_INDEX_FILE: path, GIT_WORK_TREE: root }, root),
      path,
      [Symbol.dispose]: () => rmSync(path, { force: true }),
    };
  }

  listTreePaths(tree: string): Promise<Set<RawPath>> {
    const paths =
      this.#pathsByTree.get(tree) ??
      this.git.listFields(["ls-tree", "-r", "-z", "--name-only", tree]).then((fields) => new Set(fields));
    this.#pathsByTree.clear();
    this.#pathsByTree.set(tree, paths);
    return paths;
  }

  /** Compares two trees path by path, with no rename detection. */
  async diffTrees(from: string, to: string): Promise<EntryChange[]> {
    if (from === to) return [];
    const fields = await this.git.listFields(["diff-tree", "-r", "-z", "--ignore-submodules=none", from, to]);
    const changes: EntryChange[] = [];
    // The fields alternate between ":mode mode id id status" and the path.
    for (let index = 0; index < fields.length; index += 2) {
      const [previousMode = "", mode = "", previousId = "", id = ""] = fields[index]?.slice(1).split(" ") ?? [];
      const path = fields[index + 1] ?? "";
      changes.push({ path, mode, id, previous: { path, mode: previousMode, id: previousId } });
    }
    return changes;
  }

  /** Returns the tree that results from replacing, adding or deleting `entries` in `tree`. */
  async editTree(tree: string, entries: TreeEntry[]): Promise<string> {
    if (entries.length === 0) return tree;
    using index = this.openIndex();
    await index.git.run(["read-tree", tree]);
    await stageEntries(index.git, entries);
    return await writeIndexTree(index.git);
  }

  writeEmptyTree(): Promise<string> {
    return this.git.run(["mktree"], { input: "" });
  }

  writeBlob(text: string): Promise<string> {
    return this.git.run(["hash-object", "-w", "--stdin"], { input: text });
  }

  async readBlob(id: string): Promise<string> {
    return (await this.git.readBytes(["cat-file", "blob", id])).toString();
  }

  /** Writes `paths` of `tree` below `outputDirectory`, through the filters and line endings that apply in `root`. */
  async checkOutFiles(tree: string, paths: RawPath[], root: string, outputDirectory: string = root): Promise<void> {
    if (paths.length === 0) return;
    using index = this.openIndex(root);
    await index.git.run(["read-tree", tree]);
    const prefix = outputDirectory === root ? [] : [`--prefix=${outputDirectory}/`];
    await index.git.run(["checkout-index", "--force", ...prefix, "-z", "--stdin"], { input: joinFields(paths) });
  }
}

export function isDeleted({ mode }: TreeEntry): boolean {
  return mode === DELETED_MODE;
}

/** Puts `entries` into the index of `git`, without reading the working tree. */
export async function stageEntries(git: Git, entries: TreeEntry[]): Promise<void> {
  // Deletions go first, so that a file can take the place of a directory.
  const ordered = entries.toSorted((a, b) => Number(isDeleted(b)) - Number(isDeleted(a)));
  const input = joinFields(ordered.map(({ mode, id, path }) => `${mode} ${id}\t${path}`));
  if (entries.length > 0) await git.run(["update-index", "-z", "--index-info"], { input });
}

export function writeIndexTree(git: Git): Promise<string> {
  // A partial clone lacks the content of the files that its sparse checkout omits.
  return git.run(["write-tree", "--missing-ok"]);
}
