// Configures a pi process that is a task's worker or reviewer, or that one of them started.

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { BLOCKED_TOOL_ENTRY, getAssignmentFileName, openNestedUsageJournal } from "../../night-watch/agent/protocol.ts";
import { getTaskDeadline } from "../../night-watch/state/budget.ts";
import { TaskDirectory } from "../../night-watch/state/directory.ts";
import { formatModelName } from "../../night-watch/state/launch-config.ts";
import type { Role } from "../../night-watch/state/rounds.ts";
import { ignoreErrors } from "../../util/errors.ts";
import { MINUTE_MS } from "../../util/timers.ts";
import { formatSystemNotice } from "../../wake/system-message.ts";
import type { Delivery } from "../delivery/index.ts";
import { detectBlockedTools } from "./blocked-tools.ts";
import { guardCheckout } from "./checkout-guard.ts";
import { recordInstructions, restoreInstructions } from "./instructions.ts";
import { repeatAssignmentAfterCompaction, stopRepeatedCalls } from "./long-rounds.ts";
import { registerVerdictTool, registerWorkerTools } from "./tools.ts";

export function registerRole(pi: ExtensionAPI, delivery: Delivery, role: Role, taskDirectory: string): void {
  const task = new TaskDirectory(taskDirectory);
  const manifest = task.readManifest();
  const { config, launch } = manifest;
  // Registered first, so that the calls it blocks are not attributed to another extension.
  guardCheckout(pi, manifest);
  detectBlockedTools(pi, (call) => pi.appendEntry(BLOCKED_TOOL_ENTRY, call));
  delivery.enableProviderRetry({
    fallbackModels: launch.models.fallbacks.map(formatModelName),
    maxOutageMs: config.maxOutageMin * MINUTE_MS,
    endsAt: config.maxHours && getTaskDeadline(manifest),
  });
  continueAfterEmptyReply(pi);
  stopRepeatedCalls(pi);
  repeatAssignmentAfterCompaction(pi, task.getRoundFilePath(manifest.rounds.length, getAssignmentFileName(role)));
  if (role === "reviewer") {
    registerVerdictTool(pi);
    restoreInstructions(pi, task);
    return;
  }
  registerWorkerTools(pi, task.workerDirectory, delivery, manifest.plan !== undefined);
  recordInstructions(pi, task, manifest);
  // A job or watch started after a pass must still wake the worker, so the process has to stay open.
  pi.on("tool_execution_start", ({ toolName }) =>
    toolName === "job_start" || toolName === "until" ? delivery.enableKeepOpen() : undefined,
  );
}

/** Some providers occasionally return an empty reply as a success. After the first one, asks the model to continue. */
function continueAfterEmptyReply(pi: ExtensionAPI): void {
  let isEmpty = false;
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    isEmpty =
      message.stopReason === "stop" && !message.content.some((part) => part.type === "text" && part.text.trim() !== "");
  });
  const unsubscribe = pi.on("agent_before_settle", (event) => {
    if (!isEmpty || event.outcome !== "completed") return undefined;
    unsubscribe();
    const content = formatSystemNotice("Your last reply was empty. Continue, or end with a short status summary.");
    return {
      entries: [...event.entries, { type: "custom_message", customType: "night-watch-nudge", content, display: false }],
      continue: true,
    };
  });
}

/** Appends each reply's usage to `journalPath`, because the supervisor does not receive this process's events. */
export function recordNestedUsage(pi: ExtensionAPI, journalPath: string): void {
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    const { totalTokens, cacheRead, cost } = message.usage;
    ignoreErrors(() =>
      openNestedUsageJournal(journalPath).add({ usage: { totalTokens, cacheRead, cost: { total: cost.total } } }),
    );
  });
}
