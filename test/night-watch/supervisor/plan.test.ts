import { expect, test } from "vitest";
import { buildReviewerPrompt } from "../../../src/night-watch/agent/prompts/reviewer.ts";
import { buildWorkerPrompt } from "../../../src/night-watch/agent/prompts/worker.ts";
import { Workspace } from "../../../src/night-watch/isolation/workspace.ts";
import { createSimulation } from "../simulate-task.ts";

const PLAN = "- [x] Old\n- [ ] Add a\n- [ ] Add b\n- [ ] Add c\n";
const BRANCH_STATE = "git log --format=%s main..night-watch/t; git diff --name-only main night-watch/t";

test("each pass is one commit, a failing item is skipped with its work, and a resume tries it again", async () => {
  const { testEnv, start, runCliOk } = await createSimulation({ files: { "plan.md": PLAN } });
  const { runRound, resume } = await start("--plan", "plan.md");
  const script = "echo A > a; git add a; git commit -qm wip; sed 's/\\[ /[x/' plan.md > p; mv p plan.md";
  const first = await runRound(script, { items: [1], summary: "Add a\n\nThe body.", report: "c needs no test." });
  expect(first.worker).toContain("- Item 1 (line 2): Add a\n- Item 2 (line 3): Add b");
  expect(first.reviewer).toMatch(/Items to judge\n\n- Item 1 \(line 2\): Add a\n\n.*Later rounds do the other/s);
  expect(testEnv.runShell("git show night-watch/t:plan.md")).toBe("- [x] Old\n- [x] Add a\n- [ ] Add b\n- [ ] Add c");

  const rejected = await runRound("echo B > b", { items: [2], rejectionNotes: "b is wrong." });
  expect(rejected.worker).toContain(`- Round 1: "Add a". Worker's report: c needs no test.`);
  expect(rejected.reviewer).toMatch(/last accepted commit\n\n- added: b\n- changed: plan.md\n\n/);
  const skipped = await runRound("cat b; git diff --stat plan.md; git add b; git commit -qm b", { skipsGate: true });
  expect(skipped.worker).toMatch(/not accepted yet.*counts against item 2.*b is wrong/s);
  expect(skipped.workerOutput).toBe("B");
  const halted = await runRound("git status --short; git log -1 --format=%s; echo C > c", {
    items: [3],
    summary: "Add c",
  });
  expect(halted.workerOutput).toBe("Add a");
  expect(halted.worker + halted.reviewer).not.toMatch(/b is wrong|judge the whole plan/);
  expect(halted).toMatchObject({
    state: "HALT_STAGNANT",
    reason: "The plan is not complete: item 2 was skipped after 2 failed rounds.",
    plan: {
      items: [
        { state: "accepted", commit: testEnv.runShell("git rev-parse night-watch/t~") },
        { state: "skipped", round: 3, reason: expect.stringMatching(/^The worker submitted no item\./) },
        { state: "accepted", commit: testEnv.runShell("git rev-parse night-watch/t") },
      ],
    },
  });
  expect(testEnv.runShell(BRANCH_STATE)).toBe("Add c\nAdd a\na\nc\nplan.md");
  expect(await runCliOk("diff", "--round", "3")).toContain("+B");
  expect(await runCliOk("status")).toMatch(/2 of 3 items accepted, 1 skipped.*2\. Add b \(skipped in round 3\)/s);

  await resume();
  const done = await runRound("echo B2 > b", { items: [2], summary: "Add b" });
  expect(done.worker).toMatch(/skipped before the user resumed.*Item 2, round 3.*Its work: git/s);
  expect(done.reviewer).toMatch(/judge the whole plan.*b is wrong/s);
  expect(done.state).toBe("DONE");
  expect(testEnv.runShell("git show night-watch/t:plan.md")).not.toContain("[ ]");
  expect(await runCliOk("report")).toMatch(/3 of 3 items accepted.*Add b \| accepted \| `\w{7}` \|/s);
});

test("an item is verified against the last accepted commit, and has its own evidence, warnings and declarations", async () => {
  const stories = ["a", "b", "c"].map((title) => ({ title, passes: false }));
  const { start } = await createSimulation({
    files: { "prd.json": JSON.stringify({ userStories: stories }), "test/0.sh": ":\n" },
  });
  const { runRound, task } = await start("--plan", "prd.json", "--criteria", "cat test/*.sh | sh -e");
  await runRound("echo 1 > a.js; echo 'grep 1 a.js' > test/a.sh", { items: [1] });
  const script = "echo 2 > a.js; echo 'grep 2 a.js' > test/a.sh";
  expect((await runRound(script, { items: [2] })).checkFailure).toContain('intended: ["test/a.sh"]');
  await runRound(":", { items: [2], intended: ["test/a.sh"] });
  expect(task.readManifest().intended).toEqual([]);
  const { state, plan, cautions } = await runRound("echo Text > README.md", { items: [3] });
  expect(state).toBe("DONE");
  expect(plan.items.map(({ evidence }) => evidence.finding)).toEqual([
    "criteria-fail-before",
    "criteria-fail-before",
    "no-source-change",
  ]);
  expect(cautions).toEqual([
    expect.stringMatching(/^In item 2: The worker declared an exception/),
    expect.stringMatching(/^In item 3: The work changes no source file/),
  ]);
});

test("unaccepted work survives a halt off the branch, and undo reopens accepted items", async () => {
  const { testEnv, start, runCli, runCliOk } = await createSimulation();
  testEnv.writeFile("plan.md", PLAN);
  const { runRound, resume } = await start("--plan", "plan.md", "--max-rounds", "1");
  await runRound("echo A > a", { items: [1], summary: "Add a" });
  expect((await runRound("echo B > b", { items: [2], rejectionNotes: "No." })).state).toBe("HALT_BUDGET");
  expect(testEnv.runShell(BRANCH_STATE)).toBe("Add a\na");
  await resume("--max-rounds", "5");
  expect((await runRound("cat b", { items: [2], summary: "Add b" })).workerOutput).toBe("B");
  await runRound(":", { question: "Which c?" });

  expect((await runCli("undo", "--round", "2")).stderr).toContain("--round must name an accepted round");
  await runCliOk("undo", "--round", "1");
  expect((await resume()).plan.items.map(({ state }) => state)).toEqual(["accepted", "open", "open"]);
  expect(testEnv.runShell(BRANCH_STATE)).toBe("Add a\na");
});

test("apart from the plan, the prompts for item 100 are at most twice the size of those for item 5", async () => {
  const planText = Array.from({ length: 120 }, (_, index) => `- [ ] Add feature ${index + 1}`).join("\n");
  const { start } = await createSimulation({ files: { "plan.md": planText } });
  const { runRound, task } = await start("--plan", "plan.md");
  await runRound("echo 1 > a", {
    items: [1],
    rejectionNotes: "A finding. ".repeat(50),
    finalReply: "Text. ".repeat(200),
  });
  await runRound("echo 2 > a", { items: [1], finalReply: "Text. ".repeat(200) });
  const stored = task.readManifest();
  const [rejection] = task.verdicts.read();

  /** Every earlier item took two rounds, and every tenth was skipped. */
  const measurePrompts = async (itemNumber) => {
    const rounds = Array.from({ length: 2 * (itemNumber - 1) }, (_, index) => {
      const round = { ...stored.rounds[index % 2], n: index + 1, items: [Math.floor(index / 2) + 1] };
      return index % 20 === 19 ? { ...round, state: "FAIL", skippedItems: round.items } : round;
    });
    for (const { n, items } of rounds.slice(task.verdicts.read().length))
      task.verdicts.add({ ...rejection, round: n, items });
    const round = { n: rounds.length + 1, state: "RUNNING", base: stored.latest, workedMs: 0, interruptedSteps: [] };
    const plan = { ...stored.plan, submission: { round: round.n, items: [itemNumber] } };
    const manifest = { ...stored, plan, rounds: [...rounds, { ...round, usage: rounds[0].usage }] };
    const workspace = new Workspace(task, { manifest });
    const checkReport = { snapshot: stored.latest, warnings: [], suppressions: [] };
    const prompts = [
      await buildWorkerPrompt(workspace, manifest, round),
      await buildReviewerPrompt(workspace, manifest, { round: round.n, notes: [], summary: "", checkReport }),
    ];
    for (const prompt of prompts) expect(prompt).toContain(`- Item ${itemNumber} (line`);
    return prompts.map((prompt) => prompt.replace(planText, "").replace(/^- Item \d+ .*\n/gm, "").length);
  };
  const [early, late] = [await measurePrompts(5), await measurePrompts(100)];
  expect(late[0]).toBeLessThanOrEqual(2 * early[0]);
  expect(late[1]).toBeLessThanOrEqual(2 * early[1]);
});
