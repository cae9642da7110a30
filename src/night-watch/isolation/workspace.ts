// The directory in which the worker works, and the snapshots of it.

import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { type Git, openWithoutHooks } from "../git/client.ts";
import { type Change, listChanges } from "../git/diff.ts";
import { addIgnoredPaths, partitionNewFiles, saveBaseIgnoreRules } from "../git/ignore-rules.ts";
import { isDeleted, ObjectStore, writeIndexTree } from "../git/object-store.ts";
import { collapseToDirectories, decodeRawPath, matchesAnyPath, type RawPath, statRawPath } from "../git/paths.ts";
import { SnapshotRecorder, stageFiles } from "../git/snapshots.ts";
import type { TaskDirectory } from "../state/directory.ts";
import type { Manifest } from "../state/manifest.ts";
import type { Snapshot } from "../state/rounds.ts";
import { listChangedPaths, markTime } from "./changed-files.ts";
import { overlayTree, stageChanges, writeTreeChanges } from "./write-tree.ts";

const GIT_FILE = /(^|\/)\.git(\/|$)/;

export class Workspace {
  readonly task: TaskDirectory;
  readonly store: ObjectStore;
  readonly root: string;
  /** git in the worker's repository, without its hooks. */
  readonly git: Git;
  readonly #source: { readonly manifest: Manifest };
  readonly #recorder: SnapshotRecorder;

  /** `source` provides the current manifest. `env` is added to the environment of git commands. */
  constructor(task: TaskDirectory, source: { readonly manifest: Manifest }, env: NodeJS.ProcessEnv = {}) {
    this.task = task;
    this.store = new ObjectStore(task, env);
    this.root = source.manifest.workspaceRoot;
    // If the worker deletes `.git`, git must not find a repository further up.
    this.git = openWithoutHooks(this.root, { ...env, GIT_CEILING_DIRECTORIES: dirname(this.root) });
    this.#source = source;
    this.#recorder = new SnapshotRecorder(this.store, this.root, "workspace");
  }

  /** Records the workspace before any worker has run in it, and returns its tree. */
  async initialize(): Promise<string> {
    const tree = await this.#recorder.initialize();
    await saveBaseIgnoreRules(this.store, tree);
    if (!this.#source.manifest.config.inPlace) await markTime(this.task.workspaceTimestampFile);
    return tree;
  }

  async takeSnapshot(): Promise<Snapshot> {
    const { prepared, intended } = this.#source.manifest;
    const isIntended = (path: string): boolean => matchesAnyPath(intended, path);
    const { tree, oversized } = await this.#recorder.takeSnapshot(prepared?.tree, isIntended);
    const ignoredFiles = intended.length > 0 ? await this.listChangedIgnoredFiles(tree) : [];
    const declared = partitionNewFiles(
      this.root,
      ignoredFiles.filter((path) => isIntended(decodeRawPath(path))),
      () => true,
    );
    const leftOut = collapseToDirectories([...oversized, ...declared.oversized.map(decodeRawPath)]);
    return {
      tree,
      ...(declared.accepted.length > 0 && { ignoredTree: await this.#writeTree(declared.accepted) }),
      ...(leftOut.length > 0 && { oversized: leftOut }),
    };
  }

  /** Lists the files outside `tree` that were created or changed since `timestampFile` was marked. */
  async listChangedIgnoredFiles(
    tree: string,
    timestampFile: string = this.task.workspaceTimestampFile,
  ): Promise<RawPath[]> {
    if (!existsSync(timestampFile)) return [];
    const [{ paths }, treePaths] = await Promise.all([
      listChangedPaths(this.root, timestampFile),
      this.store.listTreePaths(tree),
    ]);
    return paths.filter((path) => {
      if (treePaths.has(path) || GIT_FILE.test(path)) return false;
      const stats = statRawPath(this.root, path);
      return stats?.isFile() || stats?.isSymbolicLink();
    });
  }

  /** Makes the workspace hold `target`. `currentTree` is what it holds now. Other ignored files stay as they are. */
  async restoreSnapshot(currentTree: string, target: Snapshot): Promise<void> {
    const changes = await writeTreeChanges(this.store, this.root, currentTree, target.tree);
    // A new file that was force-added stays part of the work only while the workspace's index has it.
    await stageChanges(
      this.root,
      changes.filter(({ previous }) => isDeleted(previous)),
    );
    await overlayTree(this.store, this.root, target.ignoredTree);
  }

  /** Runs `operation` in the workspace, and ignores from then on the new files that appear meanwhile. */
  async ignoreNewFiles<T>(operation: () => Promise<T>): Promise<T> {
    const before = await this.takeSnapshot();
    const result = await operation();
    const changes = await this.store.diffTrees(before.tree, (await this.takeSnapshot()).tree);
    addIgnoredPaths(
      this.store,
      changes.filter(({ previous }) => isDeleted(previous)).map(({ path }) => path),
    );
    return result;
  }

  /** Lists the paths in the `ignoredTree` of `snapshot`, shortened to their directories if they are many. */
  async listDeclaredIgnoredPaths({ ignoredTree }: Snapshot): Promise<string[]> {
    const paths = ignoredTree ? await this.store.listTreePaths(ignoredTree) : [];
    return collapseToDirectories([...paths].map(decodeRawPath));
  }

  listChanges(from: Snapshot, to: Snapshot): Promise<Change[]> {
    return listChanges({ store: this.store, from, to });
  }

  async #writeTree(paths: RawPath[]): Promise<string> {
    using index = this.store.openIndex(this.root);
    await stageFiles(index.git, paths);
    return await writeIndexTree(index.git);
  }
}
