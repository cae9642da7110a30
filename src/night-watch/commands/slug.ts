import { existsSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../util/errors.ts";
import { LIMITS } from "../../util/limits.ts";
import { getBranchName, readBranchTip } from "../git/branch.ts";
import { Git } from "../git/client.ts";
import { getProjectDirectory, SIBLING_INFIX } from "../state/discovery.ts";
import type { Checkout } from "../state/manifest.ts";
import { getLinkPath } from "../state/mirror.ts";

const DEFAULT_SLUG_CHARS = 24;

/** A slug must be valid both as a directory name and as part of a git branch name. */
export function validateSlug(slug: string): void {
  const isValid = slug.length <= LIMITS.slugChars && /^[a-z0-9]+([._-][a-z0-9]+)*$/i.test(slug);
  if (isValid && !/\.(lock|json)$/i.test(slug)) return;
  throw new UsageError(
    `--slug ${JSON.stringify(slug)} is not a valid task name. Use up to ${LIMITS.slugChars} letters and digits, joined by - _ or .`,
  );
}

/** Returns as many whole words of `goal` as fit. Only a first word that is too long is truncated. */
export function deriveSlug(goal: string, suffix = ""): string {
  const normalizedGoal = goal
    .slice(0, 1000)
    .normalize("NFKD")
    .replace(/[\p{M}'’]/gu, "");
  const words = normalizedGoal.toLowerCase().match(/[a-z0-9]+/g) ?? ["task"];
  const maxChars = DEFAULT_SLUG_CHARS - suffix.length;
  const text = words.join("-");
  if (text.length <= maxChars) return text + suffix;
  const wordEnd = text.lastIndexOf("-", maxChars);
  return text.slice(0, wordEnd > 0 ? wordEnd : maxChars) + suffix;
}

export async function findAvailableSlug(
  request: { project: string; goal: string; slug?: string; inWorktree: boolean },
  { root, gitDir }: Checkout,
): Promise<string> {
  const { project, goal, slug: requestedSlug, inWorktree } = request;
  const findConflict = async (slug: string): Promise<string | undefined> => {
    if (inWorktree && gitDir && (await readBranchTip(new Git(root), getBranchName(slug))))
      return `the branch ${getBranchName(slug)}`;
    return [getLinkPath(project, slug), join(getProjectDirectory(root), slug), root + SIBLING_INFIX + slug].find(
      (path) => existsSync(path),
    );
  };
  for (let attempt = 1; ; attempt++) {
    const slug = requestedSlug ?? deriveSlug(goal, attempt === 1 ? "" : `-${attempt}`);
    const conflict = await findConflict(slug);
    if (!conflict) return slug;
    if (requestedSlug) throw new Error(`The slug "${slug}" is taken by ${conflict}. Choose another with --slug.`);
  }
}
