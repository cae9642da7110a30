import { realpathSync } from "node:fs";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import {
  HOST_PI_VARIABLE,
  PROBE_FLAG,
  ROLE_FLAGS,
  TASK_VARIABLE,
  UNTRUSTED_VARIABLE,
  USAGE_JOURNAL_VARIABLE,
} from "../../night-watch/agent/protocol.ts";
import type { Delivery } from "../delivery/index.ts";
import { getCurrentPiCommand } from "../pi-internals/command.ts";
import { recordNestedUsage, registerRole } from "./child.ts";
import { registerWatchCommand } from "./command.ts";
import { registerFooter } from "./footer.ts";
import { runProbe } from "./probe.ts";
import { monitorSupervisor } from "./supervisor-watchdog.ts";

const GUIDELINE = "For a verified overnight task, run `night-watch --help`; start one only if the user asks";

export function registerNightWatch(pi: ExtensionAPI, delivery: Delivery): void {
  for (const flag of Object.values(ROLE_FLAGS))
    pi.registerFlag(flag, { type: "string", description: "Set by night-watch" });
  pi.registerFlag(PROBE_FLAG, { type: "boolean", description: "Set by night-watch" });
  monitorSupervisor();
  registerWatchCommand(pi, delivery, registerFooter(pi, delivery));

  pi.on("session_start", async (_, ctx) => {
    for (const role of ["worker", "reviewer"] as const) {
      const taskDirectory = pi.getFlag(ROLE_FLAGS[role]);
      if (typeof taskDirectory === "string") return registerRole(pi, delivery, role, taskDirectory);
    }
    if (pi.getFlag(PROBE_FLAG)) return runProbe(pi, ctx);
    const journalPath = process.env[USAGE_JOURNAL_VARIABLE];
    if (journalPath) recordNestedUsage(pi, journalPath);
    exportHostVariables(ctx);
  });

  if (process.env[TASK_VARIABLE]) return;
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.promptGuidelines.push(GUIDELINE);
  });
}

/** Exports this pi's command line and trust decision as environment variables for the `night-watch` executable. */
function exportHostVariables(ctx: ExtensionContext): void {
  const command = getCurrentPiCommand();
  if (command) process.env[HOST_PI_VARIABLE] = JSON.stringify(command);
  if (ctx.isProjectTrusted()) delete process.env[UNTRUSTED_VARIABLE];
  else process.env[UNTRUSTED_VARIABLE] = realpathSync(ctx.cwd);
}
