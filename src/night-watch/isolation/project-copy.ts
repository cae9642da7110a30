// Creates the workspace and the verification copy: complete projects in which nothing leads back to the checkout.

import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { createDirectory } from "../../util/files.ts";
import { Git, openWithoutHooks } from "../git/client.ts";
import { addIgnoredPaths, getExcludeOptions } from "../git/ignore-rules.ts";
import { type ObjectStore, SUBMODULE_MODE } from "../git/object-store.ts";
import { encodeRawPath } from "../git/paths.ts";
import type { Manifest } from "../state/manifest.ts";
import { copyDirectory } from "./copy-directory.ts";
import { copyRepository, createEmptyRepository, setHead } from "./copy-repository.ts";
import { removeDirectory } from "./file-operations.ts";
import { rewriteFiles, rewriteLink } from "./rewrite-files.ts";
import { PathRewriter } from "./rewrite-paths.ts";
import { findFilesContaining, type ProjectScan, scanProject } from "./scan-project.ts";

const BYTES_PER_MB = 1024 * 1024;

/** What each copy of the project gets. */
export interface CopyPlan {
  scan: ProjectScan;
  /** For a task with a branch: the commit to check out in place of the user's uncommitted work. */
  commit?: string;
  copiesIgnoredFiles: boolean;
  excludedPaths: string[];
  /** The ignored paths that are left out because of `maxCopyMb`. */
  omittedPaths: string[];
  ignoredBytes: number;
  /** The ignored files that contain the checkout's path. They are searched for while the copies are made. */
  filesToRewrite: Promise<string[]>;
}

export async function planProjectCopy(store: ObjectStore, manifest: Manifest, commit?: string): Promise<CopyPlan> {
  const { checkout, config, worktree } = manifest;
  const scan = await scanProject(store, checkout.root);
  const copiesIgnoredFiles = !(worktree && config.worktreeSetup);
  const sizes = [...scan.ignoredBytes].filter(([path]) => !config.linkPaths.includes(path));
  const omittedPaths = selectOmittedPaths(sizes, copiesIgnoredFiles ? config.maxCopyMb * BYTES_PER_MB : 0);
  const omitted = new Set(omittedPaths);
  addIgnoredPaths(store, config.linkPaths.map(encodeRawPath));

  const listUntracked = ["ls-files", "-z", "--others", "--directory", ...getExcludeOptions(checkout.root)];
  const untracked = commit ? await new Git(checkout.root).listPaths(listUntracked) : [];
  const gitDirectories = ["", ...scan.repositories].map((path) => join(path, ".git"));
  const excludedPaths = [...gitDirectories, ...scan.statePaths, ...omitted, ...config.linkPaths, ...untracked];
  const { spellings } = new PathRewriter(checkout.root, "");
  return {
    scan,
    commit,
    copiesIgnoredFiles,
    excludedPaths: excludedPaths.map((path) => path.replace(/\/$/, "")),
    omittedPaths: copiesIgnoredFiles ? omittedPaths : [],
    ignoredBytes: sizes.reduce((sum, [path, bytes]) => (omitted.has(path) ? sum : sum + bytes), 0),
    filesToRewrite: findFilesContaining(checkout.root, copiesIgnoredFiles ? scan.ignoredFiles : [], spellings),
  };
}

/** Omits the largest entries until the rest fits in `maxBytes`. */
export function selectOmittedPaths(sizes: [path: string, bytes: number][], maxBytes: number): string[] {
  let totalBytes = 0;
  return sizes
    .toSorted(([, a], [, b]) => a - b)
    .filter(([, bytes]) => {
      totalBytes += bytes;
      return totalBytes > maxBytes;
    })
    .map(([path]) => path);
}

/** Replaces whatever is at `root`. */
export async function createProjectCopy(
  store: ObjectStore,
  manifest: Manifest,
  plan: CopyPlan,
  root: string,
  signal: AbortSignal,
): Promise<void> {
  const { checkout, config, worktree } = manifest;
  const { scan, commit } = plan;
  const rewriter = new PathRewriter(checkout.root, root);
  await removeDirectory(root);
  createDirectory(dirname(root));
  await copyDirectory(checkout.root, root, { excludedPaths: plan.excludedPaths, signal });

  const options = { store, rewriter, allowPush: config.allowPush, keepsOperation: !commit };
  for (const path of scan.repositories.filter((path) => existsSync(join(root, path)))) {
    await copyRepository(path, options);
  }
  if (!checkout.gitDir) await createEmptyRepository(store, root);
  if (commit) await checkOutCommit(root, commit, worktree?.branch, plan.copiesIgnoredFiles);

  for (const { path } of scan.links.filter(({ isIgnored }) => isIgnored)) rewriteLink(rewriter, path);
  rewriteFiles(rewriter, await plan.filesToRewrite, scan.ignoredFiles);
  for (const path of config.linkPaths.filter((path) => !existsSync(join(root, path)))) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    symlinkSync(join(checkout.root, path), join(root, path));
  }
}

/** Discards the user's uncommitted work from a copy and its submodules. Unchanged files keep their times. */
async function checkOutCommit(
  root: string,
  commit: string,
  branch: string | undefined,
  keepsIgnoredFiles: boolean,
): Promise<void> {
  const git = openWithoutHooks(root);
  await setHead(git, commit, branch);
  await git.run(["update-index", "-q", "--unmerged", "--refresh"], { allowsExitCode1: true });
  await git.run(["read-tree", "--reset", "-u", "--no-recurse-submodules", commit]);
  const patterns = getExcludeOptions(root).filter((option) => option.startsWith("--exclude="));
  await git.run(["clean", "-ffdq", ...(keepsIgnoredFiles ? patterns : ["-x"])]);
  for (const entry of await git.listPaths(["ls-files", "-z", "--stage"])) {
    const [, mode, id = "", path = ""] = /^(\d+) (\w+) \d\t(.*)$/s.exec(entry) ?? [];
    if (mode !== SUBMODULE_MODE || !existsSync(join(root, path, ".git"))) continue;
    await checkOutCommit(join(root, path), id, undefined, keepsIgnoredFiles);
  }
}
