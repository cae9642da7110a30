// Runs the checks of `start`, and checks that a task can survive logout, sleep and reboot. No model is called.

import { runPreflight } from "../../night-watch/agent/preflight.ts";
import { isProjectTrusted } from "../../night-watch/agent/trust.ts";
import { checkGit, findCheckout } from "../../night-watch/git/client.ts";
import { getSandboxAdvice, readSystemFacts } from "../../night-watch/isolation/sandbox/advice.ts";
import { readTaskView } from "../../night-watch/report/task-view.ts";
import { loadConfig } from "../../night-watch/state/config.ts";
import { listAllTasks } from "../../night-watch/state/discovery.ts";
import type { LaunchConfig } from "../../night-watch/state/launch-config.ts";
import { formatMissingSandbox } from "../../night-watch/state/sandbox-status.ts";
import { buildSleepInhibitorCommand } from "../../night-watch/supervisor/keep-awake.ts";
import { detectTestCommand } from "../../night-watch/verify/detect-test-command.ts";
import { isSuccessfulExit } from "../../process/exit-status.ts";
import { runCommand } from "../../process/run-command.ts";
import { createTailCollector } from "../../text/tail.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { print } from "./context.ts";

const CHECK_TIMEOUT_MS = 3000;
const WORKS_FROM_CRON = "The login also works from cron. For recovery after a reboot, see: night-watch schedule";
const NEEDS_SHELL_VARIABLES =
  "The login needs this shell's variables, which are never stored. To recover from cron, use /login in pi.";
const KILLED_AT_LOGOUT =
  "Logging out kills running tasks on this machine (KillUserProcesses=yes). Stay logged in, or install the units that night-watch schedule systemd prints, which restart them.";

function printResult(level: "ok" | "note" | "FAIL", text: string): void {
  print(`${level.padEnd(6)}${text.replaceAll("\n", "\n      ")}`);
  if (level === "FAIL") process.exitCode = 1;
}

async function runCheck(run: () => Promise<void> | void): Promise<void> {
  try {
    await run();
  } catch (error) {
    printResult("FAIL", getErrorMessage(error));
  }
}

export async function runDoctor(): Promise<void> {
  const project = process.cwd();
  printResult("ok", `Node ${process.versions.node}`);
  await runCheck(async () => {
    const version = await checkGit(project);
    const { root, gitDir } = await findCheckout(project);
    const workspaceText = gitDir
      ? `the project is ${root}`
      : "this directory is not in a repository, so --worktree is unavailable";
    printResult("ok", `${version}; ${workspaceText}`);
  });
  await runCheck(async () => {
    const trusted = isProjectTrusted(project);
    const config = await loadConfig(project, trusted);
    printResult("ok", "The settings and the project's config are valid.");
    if (!trusted)
      printResult("note", "pi does not trust this project, so its extensions and settings will not be loaded.");
    const detectedCommand = trusted && !config.criteria ? await detectTestCommand(project) : undefined;
    if (detectedCommand)
      printResult("ok", `Without --criteria, a task uses ${detectedCommand} if it passes at the start.`);
    else if (!config.criteria)
      printResult("note", "No criteria are configured. Without --criteria, the reviewer alone decides.");
    const { launch, warnings } = await runPreflight(project, config, trusted);
    printResult("ok", `pi starts (${launch.pi.join(" ")}), its shell works, and no hook blocks the tools of a task.`);
    for (const warning of warnings) printResult("note", warning);
    printResult(
      "ok",
      `Logged in for the worker (${launch.models.worker.id}) and the reviewer (${launch.models.reviewer.id}).`,
    );
    const cronResult = await runPreflight(project, config, trusted, launch.env).catch(() => undefined);
    if (cronResult?.launch.models.worker.id === launch.models.worker.id) printResult("ok", WORKS_FROM_CRON);
    else printResult("note", NEEDS_SHELL_VARIABLES);
    checkSandbox(launch);
    checkProxy(launch);
    await checkLogout(project);
    if (config.keepAwake) await checkKeepAwake(project);
  });
  for (const task of listAllTasks()) {
    await runCheck(() => {
      if (readTaskView(task).lacksSupervisor)
        printResult("note", `${task.slug} has no running supervisor. Run: night-watch advance --all`);
    });
  }
}

function checkSandbox({ sandbox = { kind: "disabled" } }: LaunchConfig): void {
  if (sandbox.kind === "enabled") {
    printResult("ok", `The write sandbox works (${sandbox.executable}).`);
    return;
  }
  const advice = sandbox.kind === "unavailable" ? `\n${getSandboxAdvice(sandbox, readSystemFacts())}` : "";
  printResult("note", formatMissingSandbox(sandbox) + advice);
}

function checkProxy({ env }: LaunchConfig): void {
  const omittedVariable = Object.keys(process.env).find(
    (name) => /^(https?|all)_proxy$/i.test(name) && process.env[name] && !env[name],
  );
  if (omittedVariable)
    printResult(
      "note",
      `${omittedVariable} contains credentials, so it is not stored. To recover tasks from cron, set it in the crontab too.`,
    );
}

/** With KillUserProcesses=yes, systemd kills all of a user's processes at logout, including detached ones. */
async function checkLogout(cwd: string): Promise<void> {
  const output = createTailCollector({ lines: 200, chars: 10_000 });
  const command = { file: "loginctl", args: ["show-session", "--property=KillUserProcesses"] };
  await runCommand(command, { cwd, graceMs: 0, timeoutMs: CHECK_TIMEOUT_MS, onStdout: output.write });
  if (output.getText().includes("KillUserProcesses=yes")) printResult("note", KILLED_AT_LOGOUT);
}

async function checkKeepAwake(cwd: string): Promise<void> {
  const command = buildSleepInhibitorCommand("doctor");
  const exitStatus = await runCommand(command, { cwd, graceMs: 0, timeoutMs: CHECK_TIMEOUT_MS });
  if (isSuccessfulExit(exitStatus)) printResult("ok", `${command.file} will keep this machine awake.`);
  else
    printResult(
      "note",
      `${command.file} failed, so a task cannot prevent this machine from sleeping. Disable sleep manually.`,
    );
}
