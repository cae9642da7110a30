// Counts the checkboxes or stories of a goal file against their state at the start. The worker checks them, so they
// never decide an outcome.

import { existsSync, readFileSync, statSync } from "node:fs";
import { relative } from "node:path";
import { formatCount, formatPathList } from "../../text/format.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { ignoreErrors } from "../../util/errors.ts";
import { LIMITS } from "../../util/limits.ts";
import type { TaskDirectory } from "./directory.ts";
import type { Manifest } from "./manifest.ts";
import { parsePlanFile } from "./plan-file/index.ts";
import type { Checkbox } from "./plan-file/items.ts";

const MAX_LISTED_ITEMS = 3;
const MAX_LABEL_CHARS = 80;

export interface Checklist {
  file: string;
  /** The items that have been checked since the start. */
  checkedCount: number;
  /** The items that were open at the start, and those that were added since. */
  total: number;
  checkedAtStart: number;
  uncheckedItems: string[];
}

/** A task with a plan has verified item states instead. */
export function readChecklist(task: TaskDirectory, { goalFile, workspace, plan }: Manifest): Checklist | undefined {
  if (!goalFile || plan) return undefined;
  return ignoreErrors(() => {
    const path = [goalFile, task.finalGoalFile].find((path) => existsSync(path));
    if (!path || statSync(path).size > LIMITS.goalBytes) return undefined;
    return compareChecklists(relative(workspace, goalFile), task.readGoal(), readFileSync(path, "utf8"));
  });
}

/** Returns undefined if neither text has an item. */
export function compareChecklists(file: string, initialText: string, currentText: string): Checklist | undefined {
  const listCheckboxes = (text: string): Checkbox[] =>
    parsePlanFile(file, text).items.flatMap(({ checkboxes }) => checkboxes);
  const [initial, current] = [listCheckboxes(initialText), listCheckboxes(currentText)];
  if (initial.length + current.length === 0) return undefined;
  const groupChecked = (checkboxes: Checkbox[]): Map<string, Checkbox[]> =>
    Map.groupBy(
      checkboxes.filter(({ isChecked }) => isChecked),
      ({ label }) => label,
    );
  const initiallyChecked = groupChecked(initial);
  const newlyChecked = [...groupChecked(current)].flatMap(([label, checkboxes]) =>
    checkboxes.slice(initiallyChecked.get(label)?.length ?? 0),
  );
  const uncheckedItems = current.filter(({ isChecked }) => !isChecked).map(({ label }) => label);
  const checkedAtStart = initial.filter(({ isChecked }) => isChecked).length;
  const total = Math.max(initial.length - checkedAtStart, newlyChecked.length + uncheckedItems.length);
  return { file, checkedCount: newlyChecked.length, total, checkedAtStart, uncheckedItems };
}

/** Returns the warning for a DONE task whose goal file has open items. */
export function describeOpenItems({ file, uncheckedItems }: Checklist): string | undefined {
  if (uncheckedItems.length === 0) return undefined;
  const labels = uncheckedItems.map((label) => JSON.stringify(formatSingleLine(label, MAX_LABEL_CHARS)));
  return `${file} still has ${formatCount(uncheckedItems.length, "open item")}: ${formatPathList(labels, MAX_LISTED_ITEMS)}.`;
}
