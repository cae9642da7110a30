import { expect, test } from "vitest";
import { findMissingCommand } from "../../../src/night-watch/verify/missing-command.ts";

const findError = (criteria, code, output) =>
  findMissingCommand(criteria, { ending: { kind: "exited", code }, output }, ["test"]);

test.each([
  ["./check.sh", 127, "bash: line 1: ./check.sh: No such file or directory"],
  ["npm test", 127, "sh: 1: vitest: not found"],
  ["sh check.sh", 2, "sh: 0: cannot open check.sh: No such file"],
  ["npm tset", 1, 'Unknown command: "tset"'],
  ["npm test && npm run lnt", 1, 'npm error Missing script: "lnt"'],
  ["pnpm tests", 254, 'ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL Command "tests" not found'],
  ["yarn tests", 1, 'Usage Error: Couldn\'t find a script named "tests".'],
  ["bun run tests", 1, 'error: Script not found "tests"'],
  ["cargo tset", 101, "error: no such command: `tset`"],
  ["go tset ./...", 2, "go tset: unknown command"],
  ["make tset", 2, "make: *** No rule to make target 'tset'.  Stop."],
  ["uv run pytset", 2, "error: Failed to spawn: `pytset`"],
  ["python3 -m pytset", 1, "/usr/bin/python3: No module named pytset"],
])("%s with exit code %i is not found", (criteria, code, message) => {
  expect(findError(criteria, code, `Earlier output\n${message}\n`)).toBe(message.replace("  ", " "));
});

test("a misspelled script is not found although a program has its name", () => {
  expect(findError("pnpm tset", 1, "tset: terminal attributes: No such device")).toBe(
    'package.json has no script "tset". Did you mean "test"?',
  );
});

test.each([
  ["pnpm test", 1, 'FAIL expected Unknown command: "frobnicate"'],
  ["make test", 2, "make: *** No rule to make target 'a.o', needed by 'test'.  Stop."],
  ["pytest", 2, "ModuleNotFoundError: No module named 'feature'"],
  ["npm run lint || true", 0, 'npm error Missing script: "lint"'],
])("%s with exit code %i exists", (criteria, code, output) => {
  expect(findError(criteria, code, output)).toBeUndefined();
});
