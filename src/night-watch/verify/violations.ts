// The rules that work can break although the criteria pass, and what the worker is told about each. Pure.

import { formatCodeBlock } from "../../text/fence.ts";
import { formatCount, formatPathList } from "../../text/format.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { truncateEnd } from "../../text/truncate.ts";
import { LIMITS } from "../../util/limits.ts";
import { collapseToDirectories } from "../git/paths.ts";
import type { ScriptResult } from "../state/rounds.ts";
import type { ScriptRun } from "./context.ts";
import type { TestViolation } from "./decide.ts";
import { listTests } from "./run-results.ts";
import type { TestResult } from "./test-results/index.ts";

const MAX_LISTED_TESTS = 10;
const MAX_QUOTED_TESTS = 5;
const MAX_TEST_NAME_CHARS = 200;
const MAX_TEST_OUTPUT_CHARS = 700;

export interface Violation {
  fact: string;
  remedy: string;
  /** What the worker can list in `intended`. Empty if the rule has no exceptions. */
  paths: string[];
  /** A declared violation does not fail the round. The reviewer judges it, and it becomes a warning. */
  isDeclared: boolean;
}

const PATH_RULES = {
  oversized: {
    fact: "These new files are generated output or too large, and git does not ignore them",
    remedy: `They are not part of the work. Delete them or add them to .gitignore. The limits are ${LIMITS.newFileBytes / 2 ** 20} MB for one new file and ${LIMITS.untrackedBytes / 2 ** 20} MB in total.`,
  },
  secret: {
    fact: "A key, token or password from the user's private files or environment has been written to",
    remedy: "Replace the value with a placeholder. Declare the file only if the value is not a secret.",
  },
  ignoredCollision: {
    fact: "The user has ignored files at these new paths, and merging the branch would overwrite them",
    remedy: "Take them out of the index with git rm --cached, or use another path.",
  },
  workspacePath: {
    fact: "These files contain the path of this workspace, which is deleted after the task",
    remedy: "Use a relative path.",
  },
  conflictMarker: {
    fact: "These files still have conflict markers",
    remedy: "Resolve the conflicts, and keep the user's changes.",
  },
  metricScript: {
    fact: "The script that measures the metric has changed",
    remedy: "Its values cannot be compared with the earlier ones.",
  },
  nestedRepository: {
    fact: "The task's branch cannot carry the changes in these submodules or nested repositories",
    remedy: "Make the change in this repository, or check out a commit that the submodule's origin has.",
  },
};

/** Returns at most two violations: one for the declared paths and one for the others. */
export function createPathViolations(
  rule: keyof typeof PATH_RULES,
  paths: string[],
  isDeclared: (path: string) => boolean,
): Violation[] {
  const { fact, remedy } = PATH_RULES[rule];
  return [...Map.groupBy(paths, isDeclared)].map(([isDeclared, group]) => {
    const names = collapseToDirectories(group);
    return { fact: `${fact}: ${formatPathList(names)}.`, remedy, paths: names, isDeclared };
  });
}

export function describeTestViolation(violation: TestViolation): Violation {
  const { isDeclared } = violation;
  const paths = collapseToDirectories(violation.paths);
  switch (violation.kind) {
    case "regression": {
      const failed = listTests(violation.run, "failed");
      const names = failed.length > 0 ? ` These fail: ${formatTestNames(failed)}.` : "";
      const fact = `The work fails the criteria with the original version of ${formatPathList(paths)}.${names}`;
      const remedy = `Tests and check scripts must not be weakened. With the originals:\n${formatRunFailure(violation.run)}`;
      return { fact, remedy, paths, isDeclared };
    }
    case "missing-tests": {
      const fact = `${formatCount(violation.tests.length, "test")} that ran at the start did not run now: ${formatTestNames(violation.tests)}.`;
      const remedy = "A test must not be deleted, skipped or cut short by an early exit.";
      return { fact, remedy, paths, isDeclared };
    }
    case "no-tests": {
      const fact = "The tests failed to load at the start, and now the criteria pass without running any test.";
      return { fact, remedy: "The tests must run.", paths, isDeclared };
    }
  }
}

export function formatTestNames(tests: TestResult[]): string {
  const names = tests.map(({ name }) => JSON.stringify(formatSingleLine(name, MAX_TEST_NAME_CHARS)));
  return formatPathList(names, MAX_LISTED_TESTS);
}

export function formatScriptOutput(result: ScriptResult | undefined): string {
  if (!result?.output) return "";
  return formatCodeBlock(result.output) + (result.log && result.isTruncated ? `\nFull log: ${result.log}` : "");
}

/** Shows each failing test with its own output, or an excerpt of the log if the runner gave none. */
export function formatRunFailure(run: ScriptRun): string {
  const failed = listTests(run, "failed");
  const quoted = failed.filter(({ output }) => output).slice(0, MAX_QUOTED_TESTS);
  if (quoted.length === 0 || run.report.loadErrors.length > 0) return formatScriptOutput(run.result);
  const sections = quoted.map(({ name, output = "" }) => `${name}\n${truncateEnd(output, MAX_TEST_OUTPUT_CHARS)}`);
  const others = failed.filter((test) => !quoted.includes(test));
  const lines = [
    formatCodeBlock(sections.join("\n\n")),
    others.length > 0 && `Also failing: ${formatTestNames(others)}.`,
    run.result.log && `Full log: ${run.result.log}`,
  ];
  return lines.filter(Boolean).join("\n");
}
