// Jobs and watches run shell commands, so the hooks and settings of pi's bash tool apply to them too.
import { delimiter, join } from "node:path";
import { type ExtensionAPI, type ExtensionContext, getShellConfig } from "@earendil-works/pi-coding-agent";
import type { ShellSetup } from "../process/shell.ts";
import { expandHome, getAgentDirectory } from "../util/paths.ts";
import { getActiveBashTool, runBashHooks } from "./pi-internals/bash-tool.ts";
import { requireConsent } from "./shell-consent.ts";
import type { ToolCall } from "./tool-call.ts";

export interface ApprovedCommand extends ShellSetup {
  /** The command to run, which a `tool_call` hook may have rewritten. */
  command: string;
}

/** Checks that the model may run `command`, without running it. Throws an error with the reason if it may not. */
export async function approveCommand(pi: ExtensionAPI, command: string, call: ToolCall): Promise<ApprovedCommand> {
  getActiveBashTool(call.ctx);
  const extension = findBashOverride(pi);
  if (extension !== undefined) await requireConsent(extension, call.ctx, call.signal);
  return { command: await runBashHooks(command, call), ...getShellSetup(pi, call.ctx) };
}

/** Returns the path of the extension that replaces pi's bash tool, or undefined if there is none. */
export function findBashOverride(pi: ExtensionAPI): string | undefined {
  const provider = pi.getAllTools().find(({ name }) => name === "bash")?.sourceInfo;
  return provider?.source === "builtin" ? undefined : provider?.path;
}

/** Returns the shell and environment of pi's bash tool. For a new command of the model, use `approveCommand`. */
export function getShellSetup(pi: ExtensionAPI, ctx: ExtensionContext): ShellSetup {
  const { shellPath, shellCommandPrefix } = pi.getSettings();
  const binDirectory = join(getAgentDirectory(), "bin");
  const pathEntries = process.env.PATH?.split(delimiter) ?? [];
  return {
    shell: { path: getShellConfig(shellPath && expandHome(shellPath)).shell, prefix: shellCommandPrefix },
    // An undefined value removes the inherited variable, which in a nested pi describes the parent session.
    env: {
      ...process.env,
      PATH: (pathEntries.includes(binDirectory) ? pathEntries : [binDirectory, ...pathEntries]).join(delimiter),
      PI_SESSION_ID: ctx.sessionManager.getSessionId(),
      PI_SESSION_FILE: ctx.sessionManager.getSessionFile(),
      PI_PROVIDER: ctx.model?.provider,
      PI_MODEL: ctx.model?.id,
      PI_REASONING_LEVEL: ctx.thinkingLevel,
    },
  };
}
