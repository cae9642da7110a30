// Finds the links and files through which a copy, or its branch, would still affect the checkout.

import { readdirSync, readlinkSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { ignoreErrors } from "../../util/errors.ts";
import { isPathInside } from "../../util/paths.ts";
import { Git, joinFields, openWithoutHooks } from "../git/client.ts";
import type { RawPath } from "../git/paths.ts";
import { encodeRawPath, listParentDirectories, statRawPath } from "../git/paths.ts";
import { findNestedRepository } from "../git/snapshots.ts";
import type { Manifest } from "../state/manifest.ts";
import { PathRewriter } from "./rewrite-paths.ts";
import type { ProjectScan } from "./scan-project.ts";

const PROSE_FILES = ["*.md", "*.mdx", "*.txt", "*.rst", "*.ipynb"];

/** Lists the links in the workspace that resolve into the checkout: tracked ones, and those that the set-up made. */
export async function findCheckoutLinks(manifest: Manifest, scan: ProjectScan): Promise<string[]> {
  const { checkout, workspaceRoot, config } = manifest;
  const untracked = await openWithoutHooks(workspaceRoot).listPaths(["ls-files", "-z", "--others", "--directory"]);
  // A set-up can also link the entries of a directory one by one.
  const children = untracked
    .filter((path) => path.endsWith("/"))
    .flatMap((path) => ignoreErrors(() => readdirSync(join(workspaceRoot, path)).map((name) => path + name)) ?? []);
  const tracked = scan.links.filter(({ isIgnored }) => !isIgnored).map(({ path }) => path);
  const leadsToCheckout = (path: string): boolean => {
    const link = join(workspaceRoot, path);
    const target = ignoreErrors(() => readlinkSync(link) && realpathSync(link));
    return !!target && isPathInside(target, checkout.root) && !isPathInside(target, workspaceRoot);
  };
  const candidates = new Set([...tracked, ...untracked.filter((path) => !path.endsWith("/")), ...children]);
  return [...candidates].filter((path) => !config.linkPaths.includes(path) && leadsToCheckout(path));
}

/** Lists the files in the workspace that git does not ignore and that contain the checkout's path. They are not rewritten. */
export async function findCheckoutMentions({ checkout, workspaceRoot }: Manifest): Promise<string[]> {
  const { spellings } = new PathRewriter(checkout.root, workspaceRoot);
  const patterns = spellings.flatMap((spelling) => ["-e", `${spelling}/`]);
  const pathspecs = PROSE_FILES.map((pattern) => `:(exclude)${pattern}`);
  const command = ["grep", "-lzIF", "--untracked", "--no-recurse-submodules", ...patterns, "--", ...pathspecs];
  return openWithoutHooks(workspaceRoot).listPaths(command, { allowsExitCode1: true });
}

/** Lists the paths of a task's branch at which the user has ignored files. `git merge` overwrites those silently. */
export async function findIgnoredCollisions(
  { worktree, checkout, workspaceRoot }: Manifest,
  paths: string[],
): Promise<string[]> {
  // git refuses to check a path that is inside a submodule or behind a link, and a merge writes to neither.
  const isCheckable = (path: RawPath): boolean =>
    findNestedRepository(checkout.root, path) === undefined &&
    listParentDirectories(path).every((parent) => statRawPath(checkout.root, parent)?.isDirectory());
  const isInBoth = (path: RawPath): boolean => [workspaceRoot, checkout.root].every((root) => statRawPath(root, path));
  const inBoth = worktree ? paths.map(encodeRawPath).filter((path) => isInBoth(path) && isCheckable(path)) : [];
  if (inBoth.length === 0) return [];
  const input = joinFields(inBoth.map((path) => `./${path}`));
  const ignored = await new Git(checkout.root).listPaths(["check-ignore", "-z", "--stdin"], {
    input,
    allowsExitCode1: true,
  });
  return ignored.map((path) => path.slice("./".length));
}
