import { utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { Terminal } from "../../harness/terminal.ts";
import { buildToolCallPrompt, replyWithToolCalls } from "../../harness/tool-call-model.ts";
import { waitUntil } from "../../harness/wait.ts";
import { createTestEnvironment } from "../temp-environment.ts";

const CALLS = [
  ...["api", "web", "db", "docs"].map((name) => ({ tool: "job_start", args: { name, command: "sleep 60" } })),
  { tool: "job_start", args: { name: "migrate", command: "printf 'Continue? '; read answer", tty: true } },
  { tool: "until", args: { action: "start", label: "release", at: "17:30" } },
];

test("the card shows a job at a prompt first and collapses, and the panels show local times", async () => {
  const testEnv = await createTestEnvironment({ script: replyWithToolCalls });
  testEnv.env.TZ = "Asia/Kolkata";
  const terminal = new Terminal(testEnv, ["pi", buildToolCallPrompt(...CALLS)], { columns: 100, rows: 30 });
  await terminal.waitForText(/╭─ .*5 jobs.*1 more/s);
  await terminal.waitForText(/◷ \w+ release +next (\w+ )?17:30/);
  // An old modification time replaces the eight seconds without output that identify a prompt.
  const logPath = await waitUntil(() => testEnv.runShell("grep -l '^Continue' ~/.pi/wake/*/jobs/*.log || true"));
  utimesSync(logPath, 0, 0);
  await terminal.waitForText(/╭─ .*\n│ ! j\d migrate +Continue\? +waiting for input/);

  terminal.press("M-j");
  await terminal.waitForText(/▸ .* · ! j\d migrate waiting for input · alt\+j expand/);
  expect(terminal.captureScreen()).not.toContain("╭─");
  terminal.resize(20, 30);
  await terminal.waitForText(/^1 needs attention/m);
  terminal.resize(100, 30);
  terminal.press("M-j");
  await terminal.waitForText("alt+j collapse");

  terminal.submit("/until-list");
  await terminal.waitForText(/Next +\d{4}-\d\d-\d\d 17:30:00/);
  terminal.type("q");
  await terminal.waitForText("alt+j collapse");
  terminal.submit("/jobs log migrate");
  await terminal.waitForText(/migrate +waiting for input.*\n├─ \d\d:\d\d · printf/);
});
