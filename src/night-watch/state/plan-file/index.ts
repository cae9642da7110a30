// Parses a plan file, and changes the state of its checkboxes without touching any other byte.

import { hash } from "node:crypto";
import type { FileItem, PlanFile } from "./items.ts";
import { parseMarkdownPlan } from "./markdown.ts";
import { parseStories } from "./stories.ts";

export function parsePlanFile(fileName: string, text: string): PlanFile {
  return /\.json$/i.test(fileName) ? parseStories(text) : parseMarkdownPlan(text);
}

/** Returns the items by a key that survives edits elsewhere in the file: the title's hash and its occurrence. */
export function indexItemsByKey({ items }: PlanFile): Map<string, FileItem> {
  const occurrences = new Map<string, number>();
  const getKey = ({ title }: FileItem): string => {
    occurrences.set(title, (occurrences.get(title) ?? 0) + 1);
    return `${hash("sha1", title).slice(0, 12)}-${occurrences.get(title)}`;
  };
  return new Map(items.map((item) => [getKey(item), item]));
}

/**
 * Returns `text` with the items in `checkedKeys` checked. Every other item gets the state that it has in
 * `acceptedText`, which reverts a worker's own check marks.
 */
export function setCheckedItems(fileName: string, text: string, acceptedText: string, checkedKeys: string[]): string {
  const planFile = parsePlanFile(fileName, text);
  const acceptedItems = indexItemsByKey(parsePlanFile(fileName, acceptedText));
  const edits = [...indexItemsByKey(planFile)].flatMap(([key, { checkboxes }]) => {
    const acceptedBoxes = acceptedItems.get(key)?.checkboxes;
    return checkboxes.filter(({ isChecked }, index) => {
      const expected = checkedKeys.includes(key) || (acceptedBoxes?.[index]?.isChecked ?? isChecked);
      return isChecked !== expected;
    });
  });
  const { checked, unchecked } = planFile.stateTexts;
  let result = text;
  for (const { offset, length, isChecked } of edits.sort((a, b) => b.offset - a.offset)) {
    result = result.slice(0, offset) + (isChecked ? unchecked : checked) + result.slice(offset + length);
  }
  return result;
}
