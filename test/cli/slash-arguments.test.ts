import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { createProgram } from "../../src/cli/night-watch/program.ts";
import { splitSlashArguments } from "../../src/cli/night-watch/slash-arguments.ts";
import { UsageError } from "../../src/util/errors.ts";

vi.stubGlobal("PACKAGE_VERSION", "0");
const program = createProgram();
const splitLine = (line) => splitSlashArguments(line, program);
const PROPERTY_OPTIONS = { seed: 20270102, numRuns: 1000 };
const typedText = fc.string({
  unit: fc.constantFrom(..."\"'“”\\ \n-=$`é鳥a", "--", "--wait", "--review"),
  maxLength: 30,
});

test.each([
  ["", []],
  ["status  t --json", ["status", "t", "--json"]],
  [`start --worktree It's "fine"\n  ok`, ["start", "--worktree", "--", `It's "fine"\n  ok`]],
  [String.raw`start --criteria "a \"b\" \d" go`, ["start", "--criteria", String.raw`a "b" \d`, "--", "go"]],
  [
    "start --review='x y' --criteria “npm test” - a list",
    ["start", "--review=x y", "--criteria", "npm test", "--", "- a list"],
  ],
  ["start -- --force should work", ["start", "--", "--force should work"]],
  ["note t don't  stop", ["note", "--", "t", "don't  stop"]],
  [`resume --note "it's here"`, ["resume", "--note", "it's here"]],
])("splits /watch %j", (line, expectedArguments) => {
  expect(splitLine(line)).toEqual(expectedArguments);
});

test("preserves any quoted flag value and any goal verbatim", async () => {
  const property = fc.property(typedText, typedText, (value, goal) => {
    const line = `start --review "${value.replace(/["\\]/g, "\\$&")}" go${goal}.`;
    expect(splitLine(line)).toEqual(["start", "--review", value, "--", `go${goal}.`]);
  });
  await fc.assert(property, PROPERTY_OPTIONS);
});

test("either splits a line into strings or throws a UsageError", async () => {
  const property = fc.property(fc.constantFrom("start ", "note ", "resume ", ""), typedText, (subcommand, rest) => {
    try {
      return splitLine(subcommand + rest).every((word) => typeof word === "string");
    } catch (error) {
      return error instanceof UsageError;
    }
  });
  await fc.assert(property, PROPERTY_OPTIONS);
});
