import { expect, test } from "vitest";
import { createSimulation } from "../simulate-task.ts";

test.each([
  ["a file", "echo late >> README.md", "+++ b/README.md"],
  ["a file of a submodule", "echo late >> lib/code", "+++ b/lib/code"],
])("an edit of %s after the review invalidates the pass", async (_, scriptAfterReview, expectedDiffLine) => {
  const { testEnv, start, runCliOk } = await createSimulation();
  testEnv.runShell(`
    git init -q ../lib && echo 1 > ../lib/code && git -C ../lib add . && git -C ../lib commit -qm lib
    git -c protocol.file.allow=always submodule add -q ../lib lib && git commit -qm submodule`);
  const { rounds } = await (await start()).runRound(":", { scriptAfterReview });
  expect(rounds).toMatchObject([{ reason: "The pass is invalid: files changed after the review.", changed: true }]);
  expect(await runCliOk("diff", "--round", "1")).toContain(expectedDiffLine);
});

async function startTaskWithPins() {
  const { start, runCliOk } = await createSimulation({
    files: {
      "test/a.test.js": "a",
      "test/b.test.js": "b",
      "test/node_modules/a.x.js": "",
      "package.json": '{"scripts":{"test":"node --test"}}',
    },
  });
  return { runCliOk, ...(await start("--criteria-files", "test/**/{a,z}.*.js,README.md")) };
}

test("a pinned test cannot be deleted", async () => {
  const { runRound } = await startTaskWithPins();
  expect((await runRound("rm test/a.test.js")).rounds).toMatchObject([
    { state: "FAIL", reason: expect.stringMatching(/Pinned.*test\/a\.test\.js/) },
  ]);
});

test("changes to checks that are not pinned are reported to the reviewer and the user", async () => {
  const { runRound, runCliOk } = await startTaskWithPins();
  const { reviewer } = await runRound(
    `rm -r test/b.test.js test/node_modules; echo '{"scripts":{"test":"true"}}' > package.json`,
  );
  for (const text of [reviewer, await runCliOk("report")]) {
    expect(text).toContain("deleted test: test/b.test.js");
    expect(text).toContain("changed check configuration: package.json");
  }
});

test("a round that ends in a question is not a failure and does not count against maxRounds", async () => {
  const { start, runCliOk } = await createSimulation();
  const { runRound, resume } = await start();
  expect(await runRound(":", { question: "May I?" })).toMatchObject({ state: "HALT_BLOCKED", states: ["BLOCKED"] });
  await resume("--note", "Yes.");
  await runRound("touch work");
  expect(await runCliOk("status")).toMatch(
    /^t: DONE · round 2 \(1 of 10 used\).*Round 1: BLOCKED.*The worker asks: May I\?/s,
  );
  expect(await runCliOk("list")).toMatch(/^t +DONE +- +1\/10/m);
});
