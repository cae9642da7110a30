import { expect, test } from "vitest";
import { describeSharedFiles } from "../../../src/night-watch/report/overview.ts";
import { renderPullRequestBody } from "../../../src/night-watch/report/pull-request.ts";
import { readTaskView } from "../../../src/night-watch/report/task-view.ts";
import { createSimulation } from "../simulate-task.ts";

const SECRET = "sk_live_*4f9a77c1";

test("the reports describe a corrected feature, and lead with the result", async () => {
  const { testEnv, start, runCliOk } = await createSimulation({ files: { ".gitignore": ".env\n" } });
  testEnv.writeFile(".env", `API_KEY=${SECRET}\n`);
  const first = await start("--worktree", "--slug", "csv", "--criteria", "test -e work");
  const feature = `Add CSV export\n\nAs @alice asked in #7. The key is ${SECRET}`;
  await first.runRound("echo 1 > work", { report: feature, rejectionNotes: "A typo.", suggestions: ["Outdated."] });
  await first.runRound("echo 2 > work", {
    report: "Fix a typo",
    suggestions: ["Stream the rows."],
    finalReply: "NEEDS APPROVAL: publish",
  });
  expect(testEnv.runShell("git log -1 --format=%B night-watch/csv")).toMatch(/^Add CSV export\n\n.* is \[secret]\n/);
  expect(await runCliOk("report", "--pr")).toMatchInlineSnapshot(`
    "## What changed

    ### Add CSV export

    As \`@alice\` asked in \`#7\`. The key is \\[secret\\]

    ## Why

    The goal.

    ## Evidence

    - The criteria fail without the change. With it, the criteria pass. This rests on exit codes, because they gave no per-test results.
    - \`test -e work\` exited with code 0. Before the work, it exited with code 1.

    **Review by a separate agent: passed**

    The goal is met.

    - Fix a typo

    ## Warnings

    - No file counts as a test, so weakened tests cannot be detected. Name them with testFiles in the config.
    - Needs your approval: publish

    ## Suggestions

    - Stream the rows.

    ---

    Written by a coding agent in the night watch task \`csv\`.
    "
  `);

  const second = await start("--worktree", "--slug", "xml");
  await second.runRound("echo 3 > work", { summary: "Add XML | HTML export" });
  testEnv.runShell("git merge -q night-watch/csv");
  const [overview, report] = (await runCliOk("report", "--all")).split("\n\n---\n\n");
  expect(overview).toMatchInlineSnapshot(`
    "| Task | State | Evidence | Warnings | Merge | Cost | Shared files |
    | --- | --- | --- | --- | --- | --- | --- |
    | \`csv\`: Add CSV export | DONE | criteria fail before | 2 | merged | $0.00 | \`work\` (with \`xml\`) |
    | \`xml\`: Add XML \\| HTML export | DONE | none | none | conflicting | $0.00 | \`work\` (with \`csv\`) |"
  `);
  expect(report.match(/(?<=^## ).*/gm)).toEqual([
    ...["What was built", "Evidence", "Warnings", "Suggestions", "Changes", "Next", "Goal"],
    ...["Round 1: FAIL", "Round 2: PASS", "Timeline", "Usage"],
  ]);

  const view = readTaskView(first.task);
  const body = await renderPullRequestBody({ ...view, state: "HALT_BUDGET", suggestions: ["@a ".repeat(30_000)] });
  expect(body).toMatch(/^This work is not finished\..*## Suggestions\n\n\(This part is too long\./s);
  expect(body.length).toBeLessThan(65_536);
});

test("names the files that tasks share, and the other tasks", () => {
  const pathsBySlug = { a: ["1", "2", "3", "4", "5"], b: ["1", "2", "3", "4"], c: ["1"], d: ["6"] };
  expect(Object.fromEntries(describeSharedFiles(new Map(Object.entries(pathsBySlug))))).toEqual({
    a: "`1`, `2`, `3` and 1 more (with `b`, `c`)",
    b: "`1`, `2`, `3` and 1 more (with `a`, `c`)",
    c: "`1` (with `a`, `b`)",
    d: "",
  });
});
