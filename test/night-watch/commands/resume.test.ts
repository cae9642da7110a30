import { expect, test } from "vitest";
import { findTaskToResume } from "../../../src/night-watch/commands/resume.ts";
import { createSimulation } from "../simulate-task.ts";

test("a task without progress halts as stagnant, and continues after a resume with a note", async () => {
  const { start, runCli, runCliOk } = await createSimulation();
  const { runRound, resume } = await start();
  const blockedReply = { skipsGate: true, finalReply: "I am blocked: no database password." };
  await runRound(":", { ...blockedReply, finalReply: "" });
  await runRound(":", blockedReply);
  const halted = await runRound(":", blockedReply);
  expect(halted).toMatchObject({ state: "HALT_STAGNANT", states: ["FAIL", "FAIL", "FAIL"] });
  expect(halted.rounds[0].reason).toBe("The model's reply was empty.");
  expect(await runCli("wait")).toMatchObject({ code: 3 });
  expect(await runCliOk("status")).toContain(blockedReply.finalReply);
  expect((await runCli("resume", "--max-rounds", "3")).stderr).toContain("limit of 3 rounds has been reached");

  await resume("--note", "It's in .env");
  const ended = await runRound(":");
  expect([ended.state, ended.rounds.slice(0, 3)]).toEqual(["DONE", halted.rounds]);
  for (const prompt of [ended.worker, ended.reviewer]) expect(prompt).toContain("It's in .env");
});

test("resuming a DONE task continues on the same branch and clears its approval requests", async () => {
  const { testEnv, start, runCli, runCliOk } = await createSimulation();
  const { runRound, resume } = await start("--worktree");
  const done = await runRound("echo 8080 > port", { summary: "Set the port.\nNEEDS APPROVAL: open the firewall" });
  expect(done).toMatchObject({ state: "DONE", cautions: ["Needs your approval: open the firewall"] });
  expect((await runCli("resume")).stderr).toContain("describe the additional work with --note");
  await resume("--note", "It is open. Document it.");
  expect(await runRound("echo docs > docs", { finalReply: "Describe the port" })).toMatchObject({
    state: "DONE",
    cautions: [],
  });
  expect(testEnv.runShell("git log --format=%s main..night-watch/t")).toBe("Describe the port\nSet the port");
  await runCliOk("undo", "--round", "1");
  expect(testEnv.runShell("git log --format=%s main..night-watch/t; ls", done.workspace)).toBe(
    "Set the port\nREADME.md\nport",
  );
});

test("changing the criteria discards their baseline result and is listed in the report", async () => {
  const { start, runCliOk } = await createSimulation();
  const { runRound, resume } = await start("--max-rounds", "1", "--criteria", "echo old output; false");
  await runRound("touch work");
  await resume("--max-rounds", "2", "--criteria", "true");
  const { worker, reviewer } = await runRound(":");
  for (const prompt of [worker, reviewer]) expect(prompt).not.toContain("old output");
  expect(await runCliOk("report")).toContain("The criteria were echo old output; false, and are now true");
});

test("without a slug, resume selects the task that waits for an answer", async () => {
  const { testEnv, start } = await createSimulation();
  await (await start("--slug", "asked")).runRound(":", { question: "May I?" });
  await (await start("--slug", "newer")).runRound("touch work");
  expect([undefined, "newer"].map((slug) => findTaskToResume(testEnv.repo, slug).slug)).toEqual(["asked", "newer"]);
});

test("without a slug, resume fails if two tasks wait for an answer", async () => {
  const { testEnv, start } = await createSimulation();
  for (const slug of ["asked", "too"]) await (await start("--slug", slug)).runRound(":", { question: "May I?" });
  expect(() => findTaskToResume(testEnv.repo)).toThrow("Several tasks wait for an answer. Name one: asked, too");
});
