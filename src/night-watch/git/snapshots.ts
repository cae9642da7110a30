// Records the files of a directory as a git tree, through a private index. Submodules and nested repositories are
// recorded as plain directories.

import { accessSync, constants, cpSync, existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { ignoreErrors } from "../../util/errors.ts";
import { type Git, openWithoutHooks } from "./client.ts";
import { addIgnoredPaths, getExcludeOptions, partitionNewFiles, removeBaseIgnored } from "./ignore-rules.ts";
import { type ObjectStore, SUBMODULE_MODE, stageEntries, type TreeEntry, writeIndexTree } from "./object-store.ts";
import { decodeRawPath, listParentDirectories, type RawPath, resolveRawPath, statRawPath } from "./paths.ts";

export interface DirectorySnapshot {
  tree: string;
  /** New paths that are not ignored, but were left out for their size or as generated output. */
  oversized: string[];
}

export class SnapshotRecorder {
  readonly #store: ObjectStore;
  readonly #root: string;
  /** The index of the files that the directory began with. Each snapshot starts from a copy of it. */
  readonly #initialIndex: string;

  constructor(store: ObjectStore, root: string, name: string) {
    this.#store = store;
    this.#root = root;
    this.#initialIndex = join(store.path, `${name}.index`);
  }

  /** Records the directory's initial state. Later snapshots keep these paths, whatever happens to the ignore rules. */
  async initialize(): Promise<string> {
    using index = this.#store.openIndex(this.#root);
    const { git } = index;
    // git consults a file's previous entry to keep its line endings and mode, so it starts from the directory's own.
    // The entries have no file times, so every file on disk is hashed again.
    const entries = await listIndexEntries(this.#root);
    const absent = entries.filter(({ path }) => !isRecordable(this.#root, path));
    const omitted = new Set(absent.filter(({ isSkipped }) => isSkipped));
    const deleted = new Set(absent).difference(omitted);
    await git.run(["read-tree", "--empty"]);
    await stageEntries(
      git,
      entries.filter((entry) => !deleted.has(entry)),
    );
    await git.updateIndex(
      ["--skip-worktree"],
      [...omitted].map(({ path }) => path),
    );
    await git.updateIndex(["--add", "--replace"], await this.#listTrackedFiles(""));

    const { accepted, oversized } = partitionNewFiles(this.#root, await this.#listUntrackedFiles(git), () => false);
    addIgnoredPaths(this.#store, oversized);
    await git.updateIndex(["--add", "--replace"], accepted);
    const tree = await writeIndexTree(git);
    renameSync(index.path, this.#initialIndex);
    return tree;
  }

  /** `initialTree` is used only if `initialize` has left no index. */
  takeSnapshot(
    initialTree: string | undefined,
    isIntended: (path: string) => boolean = () => false,
  ): Promise<DirectorySnapshot> {
    const take = (): Promise<DirectorySnapshot> => this.#takeSnapshot(initialTree, isIntended);
    // A running process can change a file while git reads it.
    return take().catch(take);
  }

  async #takeSnapshot(
    initialTree: string | undefined,
    isIntended: (path: string) => boolean,
  ): Promise<DirectorySnapshot> {
    using index = this.#store.openIndex(this.#root);
    const { git } = index;
    if (existsSync(this.#initialIndex)) cpSync(this.#initialIndex, index.path, { preserveTimestamps: true });
    else await git.run(["read-tree", initialTree ?? "--empty"]);

    const entries = await git.listFields(["ls-files", "-z", "-t"]);
    const initialPaths = new Set(entries.map((entry) => entry.slice(2)));
    const omitted = entries.filter((entry) => entry.startsWith("S")).map((entry) => entry.slice(2));
    await git.updateIndex(
      ["--no-skip-worktree"],
      omitted.filter((path) => statRawPath(this.#root, path)),
    );

    const [changed, untracked, tracked] = await Promise.all([
      git.listFields(["diff-files", "-z", "--name-only"]),
      this.#listUntrackedFiles(git).then((paths) => removeBaseIgnored(this.#store, this.#root, paths)),
      // This list has the ignored files that were added with `git add --force`.
      this.#listTrackedFiles("", initialPaths),
    ]);
    const added = [...new Set([...untracked, ...tracked]).difference(initialPaths)];
    const { accepted, oversized } = partitionNewFiles(this.#root, added, (path) => isIntended(decodeRawPath(path)));
    await stageFiles(git, [...changed, ...accepted]);
    return { tree: await writeIndexTree(git), oversized: oversized.map(decodeRawPath) };
  }

  async #listUntrackedFiles(git: Git): Promise<RawPath[]> {
    const command = ["ls-files", "-z", "--others", ...getExcludeOptions(this.#root)];
    const expand = async (path: RawPath): Promise<RawPath[]> => {
      if (!path.endsWith("/")) return isRecordable(this.#root, path) ? [path] : [];
      // git lists a nested repository as "directory/".
      const nested = await openRepository(this.#root, path).listFields(command);
      const untracked = await Promise.all(nested.map((name) => expand(path + name)));
      return [...untracked.flat(), ...(await this.#listTrackedFiles(path))];
    };
    const ownRules = join(this.#root, ".git/info/exclude");
    const paths = await git.listFields(existsSync(ownRules) ? [...command, `--exclude-from=${ownRules}`] : command);
    return (await Promise.all(paths.map(expand))).flat();
  }

  /** Lists the existing files that the repository at `prefix` and its submodules track, except `knownPaths`. */
  async #listTrackedFiles(prefix: RawPath, knownPaths: ReadonlySet<RawPath> = new Set()): Promise<RawPath[]> {
    const files: RawPath[] = [];
    for (const name of new Set(await listIndex(this.#root, prefix))) {
      const path = prefix + name;
      if (knownPaths.has(path)) continue;
      if (isRecordable(this.#root, path)) files.push(path);
      else for (const file of await this.#listTrackedFiles(`${path}/`, knownPaths)) files.push(file);
    }
    return files;
  }
}

function openRepository(root: string, prefix: RawPath = ""): Git {
  return openWithoutHooks(join(root, decodeRawPath(prefix)));
}

/** Reads the index of the repository at `prefix` in `root`. The list is empty if there is no such repository. */
async function listIndex(root: string, prefix: RawPath, flags: string[] = []): Promise<RawPath[]> {
  if (!statRawPath(root, `${prefix}.git`)) return [];
  return openRepository(root, prefix).listFields(["ls-files", "-z", ...flags]);
}

/** Lists the files in the index of the repository in `root`. `isSkipped` is git's skip-worktree flag. */
async function listIndexEntries(root: string): Promise<(TreeEntry & { isSkipped: boolean })[]> {
  return (await listIndex(root, "", ["--stage", "-t"])).flatMap((entry) => {
    const [, tag, mode, id, path] = /^(\S) (\d+) (\w+) \d\t(.*)$/s.exec(entry) ?? [];
    return mode && id && path && mode !== SUBMODULE_MODE ? { mode, id, path, isSkipped: tag === "S" } : [];
  });
}

/** Lists the files that the repository in `root` tracks, but that its sparse checkout leaves off the disk. */
export async function listSparseEntries(root: string): Promise<TreeEntry[]> {
  return (await listIndexEntries(root)).filter(({ path, isSkipped }) => isSkipped && !statRawPath(root, path));
}

/** Makes the index of `git` match the working tree for `paths`. Anything but a file or a link counts as deleted. */
export async function stageFiles(git: Git, paths: RawPath[]): Promise<void> {
  const { present = [], absent = [] } = Object.groupBy(paths, (path) =>
    isFileOrLink(git.root, path) ? "present" : "absent",
  );
  await git.updateIndex(["--force-remove"], absent);
  await git.updateIndex(["--add", "--replace"], present);
}

function isFileOrLink(root: string, path: RawPath): boolean {
  const stats = statRawPath(root, path);
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return false;
  // git does not record a path that leads through a link.
  return listParentDirectories(path).every((parent) => statRawPath(root, parent)?.isDirectory());
}

/** A file that cannot be read, such as one that a container created as root, is left out. */
function isRecordable(root: string, path: RawPath): boolean {
  const stats = statRawPath(root, path);
  if (!stats?.isFile()) return stats?.isSymbolicLink() ?? false;
  return ignoreErrors(() => accessSync(resolveRawPath(root, path), constants.R_OK) ?? true) ?? false;
}

/** Returns the submodule or nested repository in `root` that contains `path`, if there is one. */
export function findNestedRepository(root: string, path: RawPath): RawPath | undefined {
  return listParentDirectories(path).find((directory) => statRawPath(root, `${directory}/.git`));
}
