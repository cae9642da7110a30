import { expect, test } from "vitest";
import { createSimulation } from "../simulate-task.ts";

test("a metric task's branch ends at the best round, and the next prompt lists each attempt", async () => {
  const { testEnv, start, runCliOk } = await createSimulation({
    files: { speed: "60\n", "bench.sh": 'echo "p95 took $(cat speed) ms"' },
  });
  const { runRound } = await start("--worktree", "--minimize", "sh bench.sh", "--max-rounds", "3");
  expect((await runRound("echo 17.6 > speed", { summary: "Cache the lookups" })).reviewer).toContain(
    "It is now 17.6 (60 at the start",
  );
  expect((await runRound("echo 269 > speed", { summary: "Try threads" })).reviewer).toBeUndefined();
  const ended = await runRound("cat speed; echo 'echo 1' > bench.sh; git commit -qam mine");
  expect(ended).toMatchObject({ state: "DONE", metric: { start: 60, best: 17.6, noise: 0 }, workerOutput: "17.6" });
  expect(ended.rounds.map(({ state, metric }) => `${state} ${metric}`)).toEqual(["PASS 17.6", "FAIL 269", "FAIL 1"]);
  expect(ended.checkFailure).toContain('intended: ["bench.sh"]');
  expect(ended.worker).toMatch(/metric 17\.6, kept.*Cache the lookups.*metric 269, dropped.*Try threads/s);
  expect(await runCliOk("status")).toMatch(/round 1 +17\.6 █+ kept\n +round 2 +269 ░+ dropped/);
  expect(testEnv.runShell("git log --format=%s main..night-watch/t; git show night-watch/t:speed")).toBe(
    "Cache the lookups\n17.6",
  );
  expect(await runCliOk("diff", "--round", "2")).toContain("+269");
});

test("a metric task preserves its changes across a question, and passes a note's round without an improvement", async () => {
  const { testEnv, start } = await createSimulation({ files: { speed: "65\n" } });
  const { runRound, resume } = await start("--worktree", "--minimize", "cat speed", "--target", "10");
  await runRound("echo 9 > speed", { question: "May I?" });
  await resume("--note", "Yes.");
  expect(await runRound(":")).toMatchObject({ state: "DONE", metric: { best: 9 } });
  await resume("--note", "Add a changelog.");
  const ended = await runRound("echo Faster. > CHANGES");
  expect(ended).toMatchObject({ state: "DONE", states: ["BLOCKED", "PASS", "PASS"] });
  expect(ended.worker).toContain("no worse than 9");
  expect(testEnv.runShell("git show night-watch/t:CHANGES")).toBe("Faster.");
});

test("discarding a round preserves the user's commits", async () => {
  const { testEnv, start } = await createSimulation({ files: { size: "60" } });
  const { runRound, resume, workspace } = await start("--worktree", "--minimize", "cat size");
  await runRound(":", { question: "Is the test right?" });
  testEnv.runShell("git switch -q night-watch/t; echo mine > notes; git add .; git commit -qm mine", workspace);
  await resume("--note", "See notes.");
  await runRound("echo 90 > size");
  await runRound(":", { question: "And now?" });
  expect(testEnv.runShell("git log -1 --format=%s night-watch/t; cat notes size", workspace)).toBe("mine\nmine\n60");
});

test("a task whose best round has been undone cannot be resumed", async () => {
  const { start, runCliOk } = await createSimulation({ files: { size: "60" } });
  const { runRound, resume } = await start("--worktree", "--minimize", "cat size", "--target", "10");
  await runRound("echo 5 > size");
  await runCliOk("undo");
  await expect(resume("--note", "Again.")).rejects.toThrow("has been undone");
});
