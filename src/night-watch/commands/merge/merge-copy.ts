// The verification copy that one `merge` command uses for all of its branches. It belongs to a temporary task
// directory, whose manifest takes the settings of each task in turn. The criteria therefore run through the same code,
// and in the same sandbox, as in the task, and nothing is written to the task's own records.

import { rmSync } from "node:fs";
import { join, relative } from "node:path";
import { generateId } from "../../../process/environment-markers.ts";
import { createDirectory, listDirectory, writeAtomic } from "../../../util/files.ts";
import { createStore } from "../../git/create-store.ts";
import { COMMIT_IDENTITY } from "../../git/merge.ts";
import { ObjectStore, SUBMODULE_MODE } from "../../git/object-store.ts";
import { copyCommits, getCommonDirectory } from "../../git/objects.ts";
import type { BranchHead } from "../../isolation/fast-forward.ts";
import { removeDirectory } from "../../isolation/file-operations.ts";
import { createProjectCopy, planProjectCopy } from "../../isolation/project-copy.ts";
import { chooseWorkspaceRoot } from "../../isolation/sibling-path.ts";
import { overlayDirectory } from "../../isolation/store-workspace.ts";
import { removeVerificationCopy } from "../../isolation/verification-copy.ts";
import { Workspace } from "../../isolation/workspace.ts";
import { TaskDirectory } from "../../state/directory.ts";
import { getProjectKey, getStateDirectory } from "../../state/discovery.ts";
import { type Manifest, RUNNING } from "../../state/manifest.ts";
import { getMirrorPath } from "../../state/mirror.ts";
import type { Snapshot } from "../../state/rounds.ts";
import { runSetup } from "../../supervisor/create-copies.ts";
import { createTaskContext, type TaskContext } from "../../supervisor/task-context.ts";
import { RunCache } from "../../verify/run-cache.ts";

/** No task's slug starts with a dash. */
const QUEUE_SLUG = "-merge";

/** What the copy was created from. `tree` is its files, in which submodules are plain directories. */
interface CopyOrigin {
  settings: string;
  commit: string;
  tree: string;
}

/** The caller must hold the checkout's merge lock. */
export class MergeCopy implements AsyncDisposable {
  readonly store: ObjectStore;
  readonly #directory: TaskDirectory;
  readonly #target: BranchHead;
  readonly #signal: AbortSignal;
  readonly #id = generateId(12);
  #origin: CopyOrigin | undefined;
  #runCount = 0;

  private constructor(directory: TaskDirectory, manifest: Manifest, target: BranchHead, signal: AbortSignal) {
    this.#directory = directory;
    this.#target = target;
    this.#signal = signal;
    this.#writeManifest(manifest);
    this.store = new ObjectStore(directory);
  }

  /** `manifest` is any task of the checkout. First removes the files and processes that a killed `merge` has left. */
  static async create(manifest: Manifest, target: BranchHead, signal: AbortSignal): Promise<MergeCopy> {
    const { checkout } = manifest;
    const directory = new TaskDirectory(getStateDirectory("merges", getProjectKey(checkout.root), QUEUE_SLUG));
    await removeQueue(directory, signal);
    // The mirror has the logs, which the user may read until the next `merge`.
    rmSync(getMirrorPath(directory), { recursive: true, force: true });
    createDirectory(directory.path);
    const copy = new MergeCopy(directory, manifest, target, signal);
    await createStore(copy.store, checkout);
    // The user may commit while the queue runs.
    const userObjects = join(getCommonDirectory(checkout.gitDir ?? ""), "objects");
    writeAtomic(join(copy.store.path, "objects/info/alternates"), `${userObjects}\n`);
    return copy;
  }

  /** The commit whose dependencies the checkout is assumed to have installed. */
  get initialCommit(): string {
    return this.#target.commit;
  }

  /** Returns a context with the settings of `task`. Its `workspace` is the verification copy. */
  async openContext(task: TaskDirectory, manifest: Manifest): Promise<TaskContext> {
    this.#writeManifest(manifest);
    const { flakyCriteria, instrumentation } = new RunCache(task).readState();
    new RunCache(this.#directory).updateState({ flakyCriteria, instrumentation });
    const context = createTaskContext(this.#directory, this.#signal);
    if (!context.secrets.hasCollected) await context.secrets.collect(this.store, [manifest.checkout.root]);
    const copyManifest = { ...context.store.manifest, workspaceRoot: context.verificationCopy.root };
    return { ...context, workspace: new Workspace(this.#directory, { manifest: copyManifest }) };
  }

  /**
   * Returns the snapshot that makes the copy hold `tree`, which is the tree of a merge with `head`. Creates the copy if
   * there is none, if `task` needs other settings, or if `tree` has a submodule at another commit.
   */
  async prepareSnapshot(context: TaskContext, task: TaskDirectory, head: string, tree: string): Promise<Snapshot> {
    const { worktreeSetup, linkPaths, maxCopyMb } = context.store.manifest.config;
    const suppliedFiles = listDirectory(task.suppliedFilesDirectory).length > 0 && task.suppliedFilesDirectory;
    const setup = worktreeSetup && [worktreeSetup, context.store.manifest.project];
    const settings = JSON.stringify([setup, linkPaths, maxCopyMb, suppliedFiles]);
    if (this.#origin?.settings !== settings) this.#origin = await this.#createCopy(context, task, settings, head);
    const changes = await this.store.diffTrees(this.#origin.commit, tree);
    const ignoredTree = await this.#importIgnoredTree(task);
    if (!changes.some(({ mode, previous }) => mode === SUBMODULE_MODE || previous.mode === SUBMODULE_MODE)) {
      return { tree: await this.store.editTree(this.#origin.tree, changes), ignoredTree };
    }
    const commitArgs = ["commit-tree", "--no-gpg-sign", "-m", "merge result", "-p", head, tree];
    const commit = await this.store.git.withEnv(COMMIT_IDENTITY).run(commitArgs);
    this.#origin = await this.#createCopy(context, task, settings, commit);
    return { tree: this.#origin.tree, ignoredTree };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return removeQueue(this.#directory, this.#signal);
  }

  #writeManifest(manifest: Manifest): void {
    const { root } = manifest.checkout;
    const workspaceRoot = chooseWorkspaceRoot(root, QUEUE_SLUG, getProjectKey(root));
    this.#directory.writeManifest({
      ...manifest,
      id: this.#id,
      workspaceRoot,
      workspace: join(workspaceRoot, relative(manifest.workspaceRoot, manifest.workspace)),
      worktree: { branch: this.#target.branch, baseCommit: this.#target.commit },
      config: { ...manifest.config, proof: true, allowPush: false },
      // The run's number is part of the key under which a run of the criteria is cached.
      shift: { ...manifest.shift, n: ++this.#runCount },
      baseline: undefined,
      rounds: [],
      state: RUNNING,
    });
  }

  async #createCopy(context: TaskContext, task: TaskDirectory, settings: string, commit: string): Promise<CopyOrigin> {
    const { store, verificationCopy } = context;
    const { root } = verificationCopy;
    this.#origin = undefined;
    const plan = await planProjectCopy(this.store, store.manifest, commit);
    await createProjectCopy(this.store, store.manifest, plan, root, this.#signal);
    overlayDirectory(task.suppliedFilesDirectory, root);
    await runSetup(context, root);
    const tree = await verificationCopy.saveTemplate(undefined, this.#signal);
    return { settings, commit, tree };
  }

  /** Returns the ignored files that the worker declared, without which the task's criteria cannot pass. */
  async #importIgnoredTree(task: TaskDirectory): Promise<string | undefined> {
    const { latest, worktree } = task.readManifest();
    if (!latest?.ignoredTree || !worktree) return undefined;
    await copyCommits(new ObjectStore(task).git, this.store.git, latest.ignoredTree, worktree.baseCommit);
    return latest.ignoredTree;
  }
}

async function removeQueue(directory: TaskDirectory, signal: AbortSignal): Promise<void> {
  const manifest = directory.tryReadManifest();
  if (manifest) {
    await createTaskContext(directory, signal).runner.killTaskProcesses();
    await removeVerificationCopy(manifest);
  }
  await removeDirectory(directory.path);
}
