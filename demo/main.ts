// Demonstrates a job, a watch and a task from its start to its merge, on a copy of a small project that has a bug.
import { once } from "node:events";
import { cpSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs, styleText } from "node:util";
import { getBinPath, PACKAGE_ROOT, TestEnvironment } from "../harness/test-environment.ts";
import { createEventReader, type PiEvent } from "../src/night-watch/agent/events.ts";
import { formatStep } from "../src/night-watch/agent/transcript.ts";
import { formatSingleLine } from "../src/text/sanitize.ts";
import { ANSWER, demoScript, GOAL, JOB_PROMPT, WATCH_PROMPT } from "./script.ts";

const EXIT_CODE_BLOCKED = 7;

const { model } = parseArgs({ options: { model: { type: "string" } } }).values;
const testEnv = await TestEnvironment.create({ script: demoScript, packages: [] });
const options = { env: model ? process.env : testEnv.env };
const reportPath = join(mkdtempSync(join(tmpdir(), "nightjar-demo-")), "report.html");
process.on("SIGINT", () => void testEnv.close().then(() => process.exit(130)));

try {
  cpSync(join(import.meta.dirname, "project"), testEnv.repo, { recursive: true });
  testEnv.runShell("git add -A && git commit -qm 'Add median'");
  console.log(
    model
      ? `The model is ${model}, through your own pi login. This spends tokens.`
      : "The model is scripted, so this needs no key. pi, git, the tests and every process are real.\nFor a real model: npm run demo -- --model <name>",
  );

  printHeading("1. A background job wakes the agent");
  await runSession(JOB_PROMPT);

  printHeading("2. A watch fires");
  await runSession(WATCH_PROMPT, () => {
    console.log("(The demo now writes deployed.txt.)");
    testEnv.writeFile("deployed.txt", "v2\n");
  });
  testEnv.runShell("rm -f deployed.txt");

  printHeading("3. The night watch");
  const models = model ? ["--worker-model", model, "--reviewer-model", model, "--max-rounds", "3"] : [];
  const checks = ["--worktree", "--criteria", "npm test"];
  process.exitCode = await runNightWatch("start", "--wait", "--slug", "fix-median", ...checks, ...models, GOAL);
  if (process.exitCode === EXIT_CODE_BLOCKED) {
    console.log("(The demo now answers for the user.)");
    process.exitCode = await runNightWatch("resume", "--wait", "--note", ANSWER);
  }

  printHeading("4. The report");
  await runNightWatch("report", "--pr");
  await runNightWatch("report", "--html", reportPath);

  printHeading("5. The merge");
  await runNightWatch("diff");
  await runNightWatch("merge", "--squash");
  await runShell("git --no-pager log --oneline");
  await runShell("npm test --silent");
  await runNightWatch("clean");
} finally {
  await testEnv.close();
}

function printHeading(title: string): void {
  console.log(`\n${styleText(["bold", "cyan"], title)}`);
}

function runNightWatch(...args: string[]): Promise<number> {
  const commandLine = `night-watch ${args.map((arg) => (arg.includes(" ") ? `"${arg}"` : arg)).join(" ")}`;
  return runCommand(commandLine, process.execPath, [getBinPath("night-watch"), ...args]);
}

function runShell(script: string): Promise<number> {
  return runCommand(script, "sh", ["-c", script]);
}

/** Prints `commandLine` and the output of `file`, and returns its exit code. */
async function runCommand(commandLine: string, file: string, args: string[]): Promise<number> {
  console.log(styleText("dim", `$ ${commandLine}`));
  const child = testEnv.spawn(file, args, options);
  child.stdout.pipe(process.stdout);
  child.stderr.pipe(process.stderr);
  return (await once(child, "close"))[0];
}

/** Runs a headless pi with --stay-for-wakes. `whenWaiting` is called when the agent first ends its turn. */
async function runSession(prompt: string, whenWaiting?: () => void): Promise<void> {
  const printLine = (label: string, text: string): void =>
    console.log(`${styleText("dim", label.padEnd(6))} ${formatSingleLine(text, 160)}`);
  let onWaiting = whenWaiting;
  const printEvent = (event: PiEvent): void => {
    const step = formatStep(event);
    if (step) printLine("tool", step);
    if (event.type === "entry_appended" && "content" in event.entry)
      printLine("wake", event.entry.content[0]?.text ?? "");
    if (event.type !== "message_end" || event.message.role !== "assistant") return;
    const text = event.message.errorMessage ?? event.message.content[0]?.text;
    if (text) printLine("agent", text);
    if (event.message.stopReason !== "stop") return;
    onWaiting?.();
    onWaiting = undefined;
  };
  printLine("you", prompt);
  const args = ["--mode", "json", "--no-session", "-e", PACKAGE_ROOT, ...(model ? ["--model", model] : [])];
  const pi = testEnv.spawn("pi", [...args, "--stay-for-wakes"], options);
  pi.stdin.end(prompt);
  pi.stdout.on("data", createEventReader(printEvent));
  pi.stderr.pipe(process.stderr);
  await once(pi, "close");
}
