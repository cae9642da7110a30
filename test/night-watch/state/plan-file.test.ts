import { expect, test } from "vitest";
import { createPlan } from "../../../src/night-watch/commands/create-plan.ts";
import { setCheckedItems } from "../../../src/night-watch/state/plan-file/index.ts";

const listOpenItems = (file, text) => createPlan(file, text).plan.items.map(({ title, line }) => `${line} ${title}`);

test.each([
  ["every list marker", "- [ ] a\n* [x] b\n+ [ ] c\n\n1. [X] d\n2) [ ] e", ["1 a", "3 c", "6 e"]],
  ["nested checkboxes", "- [ ] a\n  - [ ] a1\n    - [x] a2\n- [ ] b", ["1 a", "4 b"]],
  ["checkboxes that are nested with a tab", "- [ ] a\n\t- [ ] a1\n- [ ]\tb", ["1 a", "3 b"]],
  ["an open checkbox in a checked one", "- [x] a\n  - [ ] a1\n- [x] b\n  - [x] b1", ["1 a"]],
  ["checkboxes under a plain list item", "- Phase 1\n  - [ ] a\n  - [ ] b", ["2 a", "3 b"]],
  ["code and comments", "```\n- [ ] x\n```\n<!--\n- [ ] y\n-->\n\n    - [ ] z\n\n- [ ] a", ["10 a"]],
  ["links and brackets", "- [x](link)\n- see [ ] here\n- [ ] a [ ] b", ["3 a [ ] b"]],
  ["no-break spaces", "-\u00a0[\u00a0]\u00a0a\n\u00a0\u00a0- [ ] a1", ["1 a"]],
  ["a quote", "> - [ ] a", ["1 a"]],
  ["a byte order mark and CRLF", "\uFEFF- [ ] a\r\n- [ ] b\r\n", ["1 a", "2 b"]],
  ["spec-kit labels", "## Phase 1\n- [ ] T001 [P] [US1] Add `a.ts`\n  Details", ["2 T001 [P] [US1] Add `a.ts`"]],
  [
    "ralphex sections",
    "### Task 1: A\n- [x] a\n### Task 2: B\n- [x] b1\n#### Tests\n- [ ] b2\n### Task 3: C\nText\n## Checks\n- [ ] d",
    ["4 Task 2: B", "10 d"],
  ],
  ["a title that begins with Task", "# Task 42\n- [ ] a\n- [ ] b", ["2 a", "3 b"]],
])("a Markdown plan with %s", (_, text, expected) => {
  expect(listOpenItems("plan.md", text)).toEqual(expected);
});

test.each([
  [
    '{"userStories":[{"id":"US-1","title":"a","passes":true},\n{"id":"US-2","title":"b","passes":false}]}',
    ["2 US-2 b"],
  ],
  ['[{"description":"a \\"passes\\": false","passes" : false}]', ['1 a "passes": false']],
  ['\uFEFF{"tags":["x"],"stories":[{"id":7,"name":"a","passes":false}]}', ["1 7 a"]],
])("the stories of %j", (text, expected) => {
  expect(listOpenItems("prd.json", text)).toEqual(expected);
});

test.each([
  ["plan.md", "1. a\n2. b", "has no items"],
  ["plan.md", "- [x] a\n- [x] b", "has 2 items, and none of them is open"],
  ["prd.json", "null", "has no items"],
  ["prd.json", '{"userStories":[', "prd.json is not valid"],
  ["prd.json", '[{"passes":false},{"passes":"no"}]', 'Story 2 must have "passes" set to true or false'],
])("%s with %j is refused", (file, text, expected) => {
  expect(() => createPlan(file, text)).toThrow(expected);
});

const MARKDOWN = "- [ ] a\r\n  * [ ] a1\r\n- [ ] b\r\n- [ ] b\r\n";
const STORIES = '[ {"id":1, "passes":false},\n\t{"id":2, "passes":  false} ]';

test.each([
  [
    "an item and its nested checkboxes",
    "p.md",
    MARKDOWN,
    MARKDOWN,
    1,
    "- [x] a\r\n  * [x] a1\r\n- [ ] b\r\n- [ ] b\r\n",
  ],
  ["the second of two equal titles", "p.md", MARKDOWN, MARKDOWN, 3, "- [ ] a\r\n  * [ ] a1\r\n- [ ] b\r\n- [x] b\r\n"],
  ["an item that has moved", "p.md", "- [ ] a", "Notes\n\n- [x] new\n- [ ] a", 1, "Notes\n\n- [x] new\n- [x] a"],
  ["only the submitted item", "p.md", "- [ ] a\n- [ ] b", "- [X] a\n- [ ] b", 2, "- [ ] a\n- [x] b"],
  ["a story", "prd.json", STORIES, STORIES, 2, '[ {"id":1, "passes":false},\n\t{"id":2, "passes":  true} ]'],
])("setCheckedItems checks %s", (_, file, acceptedText, text, number, expected) => {
  const { key } = createPlan(file, acceptedText).plan.items[number - 1];
  expect(setCheckedItems(file, text, acceptedText, [key])).toBe(expected);
});
