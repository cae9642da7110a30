// Turns the file that was given to --plan into the task's plan.

import { basename } from "node:path";
import { formatCount } from "../../text/format.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { getErrorMessage, UsageError } from "../../util/errors.ts";
import { createLimitError, LIMITS } from "../../util/limits.ts";
import type { Plan } from "../state/manifest.ts";
import { indexItemsByKey, parsePlanFile } from "../state/plan-file/index.ts";
import { isOpenItem, type PlanFile } from "../state/plan-file/items.ts";

const MAX_TITLE_CHARS = 200;

export interface PlanRequest {
  plan: Plan;
  text: string;
  /** The goal of a task that was given none. */
  defaultGoal: string;
}

/** Numbers the open items of `text`. Throws if it has none. */
export function createPlan(file: string, text: string): PlanRequest {
  let planFile: PlanFile;
  try {
    planFile = parsePlanFile(file, text);
  } catch (error) {
    throw new UsageError(`The plan ${file} is not valid. ${getErrorMessage(error)}`);
  }
  const itemCount = planFile.items.length;
  if (itemCount === 0) {
    throw new UsageError(
      `The plan ${file} has no items. Write each as a Markdown checkbox, "- [ ] Add the parser", or in a .json file as a story with "passes": false.`,
    );
  }
  const items = [...indexItemsByKey(planFile)]
    .filter(([, item]) => isOpenItem(item))
    .map(([key, { title, checkboxes }]) => ({
      key,
      title: formatSingleLine(title, MAX_TITLE_CHARS),
      line: text.slice(0, checkboxes[0]?.offset).split(/\r\n?|\n/).length,
    }));
  if (items.length === 0)
    throw new UsageError(`The plan ${file} has ${formatCount(itemCount, "item")}, and none of them is open.`);
  if (items.length > LIMITS.planItems) throw createLimitError(`The plan ${file}`, LIMITS.planItems, "open items");
  const plan = { file, items, checkedAtStart: itemCount - items.length, undoneRounds: [] };
  return { plan, text, defaultGoal: planFile.title || `Complete ${basename(file)}` };
}
