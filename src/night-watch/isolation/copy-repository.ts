// Gives a copy of the project a git directory of its own, with the user's refs, index, hooks and settings.

import { cpSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { Git, openWithoutHooks } from "../git/client.ts";
import { type ConfigEntry, disablePushing, formatConfig, NO_MAINTENANCE, readRepositoryConfig } from "../git/config.ts";
import { COMMIT_IDENTITY } from "../git/merge.ts";
import type { ObjectStore } from "../git/object-store.ts";
import { getCommonDirectory, linkObjects } from "../git/objects.ts";
import type { PathRewriter } from "./rewrite-paths.ts";

/** With `worktrees`, a `git worktree repair` in the copy would take over the user's worktrees. */
const NEVER_COPIED =
  /^(objects|lfs|modules|worktrees|commondir|gitdir|locked|config(\.worktree)?|gc\.pid|fsmonitor--daemon.*)$|\.lock$/;
const OPERATION_STATE = /^([A-Z_]+_(HEAD|MSG|MODE)|AUTO_MERGE|BISECT_\w+|rebase-(merge|apply)|sequencer)$/;
/** A linked worktree has its own version of these. */
const PER_WORKTREE = /^(index|info\/sparse-checkout|logs\/HEAD)$/;

export interface RepositoryCopyOptions {
  store: ObjectStore;
  rewriter: PathRewriter;
  allowPush: boolean;
  /** Copy a merge or a rebase that is in progress. */
  keepsOperation: boolean;
}

/** `path` is the repository's directory, relative to the project's root. */
export async function copyRepository(path: string, options: RepositoryCopyOptions): Promise<void> {
  const { store, rewriter, allowPush, keepsOperation } = options;
  const source = new Git(join(rewriter.from, path));
  const target = join(rewriter.to, path, ".git");
  const [gitDir, settings] = await Promise.all([
    source.run(["rev-parse", "--absolute-git-dir"]),
    readRepositoryConfig(source.root),
  ]);
  const commonDirectory = getCommonDirectory(gitDir);
  const isLinkedWorktree = commonDirectory !== gitDir;
  const isSkipped = (name: string): boolean =>
    NEVER_COPIED.test(name) || (!keepsOperation && OPERATION_STATE.test(name));
  const isPerWorktree = (name: string): boolean => PER_WORKTREE.test(name) || OPERATION_STATE.test(name);
  copyGitFiles(commonDirectory, target, (name) => isSkipped(name) || (isLinkedWorktree && isPerWorktree(name)));
  if (isLinkedWorktree) copyGitFiles(gitDir, target, (name) => isSkipped(name) || name === "reftable");

  // The objects are linked after the refs are copied, so that a commit made meanwhile is not missing.
  linkObjects(commonDirectory, store.path);
  borrowObjects(store, target);
  const relocated = settings.map((entry) => relocateSetting(entry, source.root, rewriter));
  const config = [...(allowPush ? relocated : disablePushing(relocated)), ...NO_MAINTENANCE];
  writeFileSync(join(target, "config"), formatConfig(config));

  // A reftable repository does not keep a linked worktree's HEAD in a file.
  const head = isLinkedWorktree ? await source.readHead() : undefined;
  if (head) await setHead(openWithoutHooks(join(rewriter.to, path)), head.commit, head.branch);
}

/** For a project outside git. */
export async function createEmptyRepository(store: ObjectStore, root: string): Promise<void> {
  await openWithoutHooks(root).run(["init", "--quiet", "--template=", "--object-format=sha1"]);
  borrowObjects(store, join(root, ".git"));
}

/** Points HEAD at `commit`, on `branch` if one is given. The index and the files stay as they are. */
export async function setHead(git: Git, commit: string, branch: string | undefined): Promise<void> {
  if (branch) await git.run(["symbolic-ref", "HEAD", `refs/heads/${branch}`]);
  await git.run(["update-ref", ...(branch ? [] : ["--no-deref"]), "HEAD", commit]);
}

/** Points HEAD and the index at `commit`. The files stay as they are. By default HEAD stays on its branch. */
export async function resetHead(git: Git, commit: string, branch?: string): Promise<void> {
  await setHead(git, commit, branch ?? (await git.readHead())?.branch);
  await git.run(["read-tree", "--reset", commit]);
}

/** Gives the copy of a project outside git a first commit, so that `git diff` shows the worker its changes. */
export async function commitInitialFiles(git: Git, tree: string): Promise<void> {
  const commit = await git.withEnv(COMMIT_IDENTITY).run(["commit-tree", "--no-gpg-sign", "-m", "Initial files", tree]);
  await resetHead(git, commit, "main");
}

function copyGitFiles(source: string, target: string, isSkipped: (name: string) => boolean): void {
  const filter = (path: string): boolean => !isSkipped(relative(source, path)) && existsSync(path);
  // A link would lead back to the user's repository. The index's time tells git which entries it can trust.
  cpSync(source, target, { recursive: true, dereference: true, preserveTimestamps: true, filter });
}

/** The copy reads the store's objects, so it holds only those that are created in it. */
function borrowObjects(store: ObjectStore, gitDir: string): void {
  for (const name of ["objects/info", "objects/pack"]) mkdirSync(join(gitDir, name), { recursive: true });
  writeFileSync(join(gitDir, "objects/info/alternates"), `${join(store.path, "objects")}\n`);
}

function relocateSetting([key, value]: ConfigEntry, sourceRoot: string, rewriter: PathRewriter): ConfigEntry {
  if (value === undefined) return [key, value];
  // A remote is only read from, so it keeps its location.
  if (/^(remote|submodule)\..*url$/.test(key)) return [key, /^\.\.\//.test(value) ? resolve(sourceRoot, value) : value];
  return [key, rewriter.rewriteText(value)];
}
