import { expect, test } from "vitest";
import { deriveSlug } from "../../../src/night-watch/commands/slug.ts";

test.each([
  ["Fix the parser", "", "fix-the-parser"],
  ["Accept a leading minus on hexadecimal values", "", "accept-a-leading-minus"],
  ["Add the export endpoints now", "", "add-the-export-endpoints"],
  ["Add the export endpoints now", "-2", "add-the-export-2"],
  ["a".repeat(30), "-2", `${"a".repeat(22)}-2`],
  ["修复", "", "task"],
])("derives a slug from %j with the suffix %j", (goal, suffix, expected) => {
  expect(deriveSlug(goal, suffix)).toBe(expected);
});
