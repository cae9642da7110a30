// Runs the user's `notify` command when a task ends. Its result does not affect the task's outcome.

import { formatExitStatus, isSuccessfulExit } from "../../process/exit-status.ts";
import { runCommand } from "../../process/run-command.ts";
import { buildShellCommand } from "../../process/shell.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { createTailCollector } from "../../text/tail.ts";
import { getErrorMessage } from "../../util/errors.ts";
import { createExclusive } from "../../util/files.ts";
import { redactSecrets } from "../report/redact.ts";
import { formatEndSentences } from "../report/status.ts";
import { buildStatusJson } from "../report/status-json.ts";
import type { TaskView } from "../report/task-view.ts";
import { readNotifyCommand } from "../state/config.ts";

const TIMEOUT_MS = 20_000;
const MESSAGE_CHARS = 1000;

/** Returns an error message if the command failed. */
export async function runNotifyCommand(view: TaskView): Promise<string | undefined> {
  const { task, manifest } = view;
  try {
    const script = await readNotifyCommand();
    // The marker file is created first, so a supervisor crash cannot cause a duplicate notification.
    if (!script || !createExclusive(task.getFilePath(`notified-${manifest.shift.n}`), "")) return undefined;
    // Secrets are redacted, because the command may send both values to an external service.
    const [sentences, status] = await redactSecrets(view, [formatEndSentences(view), buildStatusJson(view)] as const);
    const env = { ...process.env, NIGHTJAR_MESSAGE: formatSingleLine(sentences.join(" "), MESSAGE_CHARS) };
    const output = createTailCollector({ lines: 3, chars: 300 });
    const options = { cwd: task.path, graceMs: 1000, timeoutMs: TIMEOUT_MS, leaveChildren: true };
    const streams = { input: JSON.stringify(status), onStdout: output.write };
    const exitStatus = await runCommand(buildShellCommand(manifest.launch.shell, script, env), {
      ...options,
      ...streams,
    });
    return isSuccessfulExit(exitStatus)
      ? undefined
      : `The notify command ${formatExitStatus(exitStatus)}. ${output.getText()}`.trim();
  } catch (error) {
    return `The notify command could not be run: ${getErrorMessage(error)}`;
  }
}
