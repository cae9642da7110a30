// Tasks are stored in the user's agent directory, where `git clean` cannot delete them and a cloned repository cannot
// supply one. The project contains only a symbolic link for each task.

import { existsSync, lstatSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { ignoreErrors, ignoreNotFound } from "../../util/errors.ts";
import { listDirectory } from "../../util/files.ts";
import { getAgentDirectory, isPathInside, listAncestorDirectories } from "../../util/paths.ts";
import { formatSuggestion } from "../../util/suggest.ts";
import { TaskDirectory } from "./directory.ts";
import type { Manifest } from "./manifest.ts";
import { migrateLinkTarget } from "./migrations/link-target.ts";
import { getLinkPath } from "./mirror.ts";

/** Part of the name of each sibling directory that a task creates next to a checkout. */
export const SIBLING_INFIX = ".night-watch-";

export function getStateDirectory(...parts: string[]): string {
  return join(getAgentDirectory(), "night-watch", ...parts);
}

/** Returns the directory that contains all tasks of the repository at `root`. */
export function getProjectDirectory(root: string): string {
  return getStateDirectory("projects", getProjectKey(root));
}

export function getProjectKey(project: string): string {
  return `${basename(project).replace(/\W+/g, "-").slice(0, 40)}-${crc32(project).toString(16)}`;
}

function listTasks(directory: string): TaskDirectory[] {
  return listDirectory(directory)
    .map((slug) => new TaskDirectory(`${directory}/${slug}`))
    .filter((task) => existsSync(task.getFilePath("manifest.json")));
}

export function listAllTasks(): TaskDirectory[] {
  return listDirectory(getStateDirectory("projects")).flatMap((key) => listTasks(getStateDirectory("projects", key)));
}

/**
 * Finds a task through the project's symbolic link. This covers a task in another agent directory (a cron job may lack
 * PI_CODING_AGENT_DIR) and a task whose project has been renamed.
 */
function findLinkedTask(project: string, slug: string): TaskDirectory | undefined {
  const target = ignoreErrors(() => readlinkSync(getLinkPath(project, slug))) ?? "";
  const [, stateDirectory, key] =
    /^(\/.*\/night-watch)\/published\/([^/]+)\/[^/]+$/.exec(migrateLinkTarget(target)) ?? [];
  const task = new TaskDirectory(`${stateDirectory}/projects/${key}/${slug}`);
  // A cloned repository can supply a link, but not a private file outside its own directory.
  const manifest = stateDirectory && ignoreNotFound(() => lstatSync(task.getFilePath("manifest.json")));
  if (!manifest || manifest.uid !== process.getuid?.() || (manifest.mode & 0o077) !== 0) return undefined;
  const root = listAncestorDirectories(project).find((cwd) => getProjectKey(cwd) === key);
  if (root) return isPathInside(realpathSync(task.path), root) ? undefined : task;
  const hasMoved = stateDirectory === getStateDirectory() && !existsSync(task.tryReadManifest()?.project ?? "/");
  return hasMoved ? task : undefined;
}

/** Lists the tasks of the project that contains `cwd`. Inside a task's worktree, lists that task. */
export function listProjectTasks(cwd: string): TaskDirectory[] {
  for (const directory of listAncestorDirectories(cwd)) {
    const name = basename(directory);
    if (name.includes(SIBLING_INFIX) || dirname(directory) === getStateDirectory("worktrees")) {
      const usesDirectory = (task: TaskDirectory): boolean => task.tryReadManifest()?.workspaceRoot === directory;
      const worktreeTasks = listAllTasks().filter((task) => name.includes(task.slug) && usesDirectory(task));
      if (worktreeTasks.length > 0) return worktreeTasks;
    }
    const localTasks = listTasks(getProjectDirectory(directory));
    const linkedSlugs = new Set(listDirectory(getLinkPath(directory, ""))).difference(
      new Set(localTasks.map(({ slug }) => slug)),
    );
    const linkedTasks = [...linkedSlugs].flatMap((slug) => findLinkedTask(directory, slug) ?? []);
    if (localTasks.length + linkedTasks.length > 0 || existsSync(join(directory, ".git")))
      return [...localTasks, ...linkedTasks];
  }
  return [];
}

/** Sorts oldest first. `goal.md` is written once, so its mtime gives the order without reading a manifest. */
export function sortByCreationTime(tasks: TaskDirectory[]): TaskDirectory[] {
  const getCreationTime = (task: TaskDirectory): number =>
    ignoreNotFound(() => lstatSync(task.getFilePath("goal.md")).mtimeMs) ?? 0;
  const dated = tasks.map((task) => ({ task, at: getCreationTime(task) }));
  return dated.sort((a, b) => a.at - b.at).map(({ task }) => task);
}

/** Finds the task `slug`, preferring the project of `cwd`. Without `slug`, finds that project's newest task. */
export function findTask(cwd: string, slug?: string): TaskDirectory {
  const projectTasks = listProjectTasks(cwd);
  if (slug === undefined) {
    const newest = sortByCreationTime(projectTasks).at(-1);
    if (!newest)
      throw new Error(
        `There is no task in ${cwd}. Start one with night-watch start "<goal>", or list the tasks of other directories with night-watch list.`,
      );
    return newest;
  }
  const isNamed = (task: TaskDirectory): boolean => task.slug === slug;
  const [task, duplicate] = projectTasks.some(isNamed) ? projectTasks.filter(isNamed) : listAllTasks().filter(isNamed);
  if (duplicate)
    throw new Error(`Several projects have a task "${slug}". Run the command in the intended project's directory.`);
  if (task) return task;
  const knownSlugs = projectTasks.map((task) => task.slug);
  throw new Error(`There is no task "${slug}". ${formatSuggestion(slug, knownSlugs)}`.trim());
}

/** Returns the task that `manifest` was started `--from`, unless it has been removed. */
export function findParentTask({ after, createdAt }: Manifest): TaskDirectory | undefined {
  const parent = after?.onItsBranch ? new TaskDirectory(after.folder) : undefined;
  // A newer task may have taken the slug of a removed one.
  const parentCreatedAt = parent?.tryReadManifest()?.createdAt;
  return parentCreatedAt !== undefined && parentCreatedAt <= createdAt ? parent : undefined;
}
