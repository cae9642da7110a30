import { AsyncLocalStorage } from "node:async_hooks";
import { expect, onTestFinished, test, vi } from "vitest";
import { Git } from "../../../src/night-watch/git/client.ts";
import { createSimulation, simulateTask } from "../simulate-task.ts";

const WRITING_COMMANDS = ["read-tree", "checkout-index", "update-ref", "symbolic-ref", "pack-objects", "cat-file"];
const ROUNDS = [
  ["echo A > a; git add a; git commit -qm wip --allow-empty; echo A2 > a", { items: [1], summary: "Add a" }],
  ["echo B > b; git add b; git commit -qm wip --allow-empty", { items: [2], rejectionNotes: "b is wrong." }],
  ["echo C > c", { items: [3], summary: "Add c" }],
];

/** Returns a function that runs a supervisor until it stops for good after a git command with a new crash point. */
function createCrashInjector(getStateName, crashPoints) {
  const supervisors = new AsyncLocalStorage();
  const { readBytes } = Git.prototype;
  const spy = vi.spyOn(Git.prototype, "readBytes").mockImplementation(async function (args, options) {
    const supervisor = supervisors.getStore();
    const result = supervisor.hasCrashed ? undefined : await readBytes.call(this, args, options);
    const command = args.find((word) => WRITING_COMMANDS.includes(word));
    const crashPoint = `${getStateName()} ${command} ${this.root}`;
    if (!supervisor.hasCrashed && (!command || crashPoints.has(crashPoint))) return result;
    if (!supervisor.hasCrashed) crashPoints.add(crashPoint);
    supervisor.hasCrashed = true;
    supervisor.resolve();
    return new Promise(() => {});
  });
  onTestFinished(() => spy.mockRestore());
  return (supervise) => {
    const supervisor = Promise.withResolvers();
    return Promise.race([supervisors.run(supervisor, supervise), supervisor.promise]);
  };
}

test("a crash at each step of accepting and skipping items loses no item, and leaves one commit for each pass", async () => {
  const { testEnv, start } = await createSimulation({
    files: { "plan.md": "- [ ] Add a\n- [ ] Add b\n- [ ] Add c\n" },
    config: { maxItemRounds: 1 },
  });
  const { task } = await start("--plan", "plan.md", "--no-proof");
  const countCompletedRounds = () => task.readManifest().rounds.filter(({ endedAt }) => endedAt).length;
  const crashPoints = new Set();
  const runUntilCrash = createCrashInjector(
    () => `${countCompletedRounds()} ${task.readManifest().rounds.at(-1)?.state === "RUNNING"}`,
    crashPoints,
  );
  while (!task.readManifest().state.told) {
    await runUntilCrash(async () => {
      const { runRound, state } = await simulateTask(testEnv, task);
      if (state !== "RUNNING") return;
      const roundNumber = countCompletedRounds() + 1;
      const [script, options] = ROUNDS[roundNumber - 1];
      const eventsFile = task.getRoundFilePath(roundNumber, "worker.events.jsonl");
      const scriptAfterReview = `echo '{"type":"agent_settled"}' >> "${eventsFile}"`;
      await runRound(script, { ...options, scriptAfterReview });
    });
  }

  expect(crashPoints.size).toBeGreaterThan(20);
  const { rounds, state, workspace } = task.readManifest();
  expect(state.reasonCode).toBe("items-skipped");
  expect(rounds.flatMap(({ commit }) => commit ?? []).join("\n")).toBe(
    testEnv.runShell("git rev-list --reverse main..night-watch/t"),
  );
  expect(testEnv.runShell("git log --format=%s main..night-watch/t; git show night-watch/t:plan.md")).toBe(
    "Add c\nAdd a\n- [x] Add a\n- [ ] Add b\n- [x] Add c",
  );
  expect(testEnv.runShell("git status --short; cat a; ls", workspace)).toBe("A2\nREADME.md\na\nc\nplan.md");
});
