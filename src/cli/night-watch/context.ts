// Output and task selection, shared by all subcommands.

import { realpathSync, statSync } from "node:fs";
import type { TaskDirectory } from "../../night-watch/state/directory.ts";
import { findTask, listProjectTasks, sortByCreationTime } from "../../night-watch/state/discovery.ts";
import { sanitizeText } from "../../text/sanitize.ts";
import { UsageError } from "../../util/errors.ts";
import { SLASH_COMMAND_FLAG } from "./subcommands.ts";

/** Whether the user typed the command in pi as /watch. */
export const isSlashCommand = process.argv[2] === SLASH_COMMAND_FLAG;

/** Prints `lines` without control characters, since they may contain the output of a model or a command. */
export function print(...lines: string[]): void {
  if (lines.length > 0) process.stdout.write(`${sanitizeText(lines.join("\n"))}\n`);
}

export function printJson(value: object): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Lists this project's tasks, oldest first. Throws if `slug` is given, because it conflicts with --all. */
export function listTasksForAllFlag(slug: string | undefined): TaskDirectory[] {
  if (slug !== undefined) throw new UsageError(`--all cannot be combined with a slug, but received "${slug}".`);
  return sortByCreationTime(listProjectTasks(process.cwd()));
}

/** Calls `findTask` with the working directory. Without `slug`, returns the newest task of its project. */
export function findCurrentTask(slug?: string): TaskDirectory {
  return findTask(process.cwd(), slug);
}

/**
 * Parses the `[dir] [slug]` arguments. A single argument is the directory if it contains a slash, or if it names an
 * existing directory and no task of this project. Otherwise it is the slug.
 */
export function parseDirectoryAndSlug(first?: string, second?: string): { directory: string; slug?: string } {
  if (first === undefined) return { directory: process.cwd() };
  const isDirectory = statSync(first, { throwIfNoEntry: false })?.isDirectory();
  if (second === undefined && (!isDirectory || isProjectSlug(first)) && !first.includes("/")) {
    return { directory: process.cwd(), slug: first };
  }
  if (!isDirectory) throw new Error(`${first} is not a directory.`);
  return { directory: realpathSync(first), slug: second };
}

export function isProjectSlug(word: string): boolean {
  return listProjectTasks(process.cwd()).some(({ slug }) => slug === word);
}
