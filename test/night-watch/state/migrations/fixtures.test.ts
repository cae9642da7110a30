import { cpSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { UsageTracker } from "../../../../src/night-watch/agent/usage-tracker.ts";
import { buildStatusJson } from "../../../../src/night-watch/report/status-json.ts";
import { readTaskView } from "../../../../src/night-watch/report/task-view.ts";
import { TaskDirectory } from "../../../../src/night-watch/state/directory.ts";
import { migrateTaskFiles } from "../../../../src/night-watch/state/migrations/task-files.ts";
import { selectNextStep } from "../../../../src/night-watch/supervisor/next-step.ts";
import { listProtectedFiles } from "../../../../src/night-watch/verify/protected-files.ts";
import { createTempDirectory } from "../../../temp-environment.ts";

const FIXTURES = join(import.meta.dirname, "../../../fixtures/night-watch");
const openFixture = (name, format = "v1") => new TaskDirectory(join(FIXTURES, format, name));

test("reads every record of a finished version 1 task", () => {
  const task = openFixture("done");
  expect(buildStatusJson(readTaskView(task))).toMatchObject({
    state: "DONE",
    goal: "Write 2 to the file work.",
    notes: ["Keep it short."],
    branch: "night-watch/t",
    usage: { tokens: 8000, costUsd: 0.008 },
    rounds: [
      { state: "FAIL", report: "Half done.", verdicts: [{ passed: false, evidence: ["work holds 1"] }] },
      { state: "CRASHED", changed: true },
      { state: "PASS", report: "All done.", verdicts: [{ passed: true }] },
    ],
  });
  expect(task.incidents.read().map(({ kind }) => kind)).toEqual(["swept", "outage", "recovered", "ended"]);
  expect(listProtectedFiles(task)).toEqual(["README.md"]);
});

test("recovers a version 1 task that was killed during a round, with its usage", async () => {
  const task = openFixture("running");
  const manifest = task.readManifest();
  expect(task.getSupervisor()).toBeUndefined();
  expect(task.readProgress()).toMatchObject({ round: 2, phase: "worker", usage: { tokens: 5000 } });
  expect(selectNextStep(manifest, Date.now(), false)).toEqual({ kind: "recover" });
  const usage = (await UsageTracker.load(task, 1)).getRoundUsage({});
  expect(usage).toMatchObject({ worker: { tokens: 3000 }, reviewer: { tokens: 1000 } });
});

test("reads every record of a version 2 task with its warnings", () => {
  const task = openFixture("blocked", "v2");
  expect(buildStatusJson(readTaskView(task))).toMatchObject({
    state: "HALT_BLOCKED",
    question: "How small?",
    cautions: [
      "Ignored files were deleted or overwritten: dev.db.",
      "A value from a private file was written to: notes.",
      "The checks have changed: test.sh.",
    ],
    rounds: [{ state: "PASS", report: "Shrunk.", verdicts: [{ passed: true }] }, { reason: "How small?" }],
  });
});

test("unpacks the backups of a version 2 task into plain files", () => {
  const task = new TaskDirectory(join(createTempDirectory(), "t"));
  cpSync(join(FIXTURES, "v2/blocked"), task.path, { recursive: true });
  cpSync(join(FIXTURES, "v2/vault"), task.getFilePath("vault"), { recursive: true });
  mkdirSync(task.storeDirectory);
  migrateTaskFiles(task, { ...task.readManifest(), worktree: undefined });
  const contents = [".env", "keys/large"].map((path) => readFileSync(join(task.backupDirectory, path), "utf8"));
  expect(contents).toEqual(["KEY=example\n", "apart\n"]);
});
