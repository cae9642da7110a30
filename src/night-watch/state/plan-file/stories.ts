// Finds the stories of a prd.json file: a list of objects, each with a boolean `passes`.

import * as v from "valibot";
import type { FileItem, PlanFile } from "./items.ts";

/** `JSON.parse` reports no positions, so each value is replaced by an object that has its offset. */
const PASSES_VALUE = /(?<="passes"\s*:\s*)(?:true|false)\b/g;

const Text = v.fallback(v.optional(v.pipe(v.union([v.string(), v.number()]), v.toString())), undefined);
const Names = v.object({ id: Text, title: Text, name: Text, description: Text });
const Story = v.object({ ...Names.entries, passes: v.object({ offset: v.number(), value: v.boolean() }) });

/** Throws if `text` is not JSON, or if a story lacks `passes`. */
export function parseStories(text: string): PlanFile {
  const parseJson = (json: string): unknown => JSON.parse(json.replace(/^\uFEFF/, ""));
  // The original is parsed first, so that the position in a syntax error refers to the user's file.
  parseJson(text);
  const document = parseJson(text.replace(PASSES_VALUE, (value, offset) => `{"offset":${offset},"value":${value}}`));
  const lists = Array.isArray(document) ? [document] : Object.values(document ?? {}).filter(Array.isArray);
  const stories = lists.filter((list) => list.some((story) => story?.passes !== undefined)).flat();
  const names = v.safeParse(Names, document);
  return {
    title: names.success ? (names.output.title ?? names.output.description ?? names.output.name) : undefined,
    items: stories.map(parseStory),
    stateTexts: { checked: "true", unchecked: "false" },
  };
}

function parseStory(story: unknown, index: number): FileItem {
  const parsed = v.safeParse(Story, story);
  if (!parsed.success) throw new Error(`Story ${index + 1} must have "passes" set to true or false.`);
  const { id, title, name, description, passes } = parsed.output;
  const label = [id, title ?? name ?? description].filter(Boolean).join(" ");
  const checkbox = { label, isChecked: passes.value, offset: passes.offset, length: String(passes.value).length };
  return { title: label, checkboxes: [checkbox] };
}
