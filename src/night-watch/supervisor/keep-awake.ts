import { spawn } from "node:child_process";
import type { Command } from "../../process/run-command.ts";

/** Builds a command that prevents system sleep until its standard input closes. */
export function buildSleepInhibitorCommand(reason: string): Command {
  return process.platform === "darwin"
    ? { file: "caffeinate", args: ["-i", "-s", "cat"] }
    : { file: "systemd-inhibit", args: ["--what=idle:sleep", "--who=night-watch", `--why=${reason}`, "cat"] };
}

/** Prevents system sleep until this process exits, which closes the pipe. A missing or failing command is ignored. */
export function inhibitSleep(reason: string): void {
  const { file, args } = buildSleepInhibitorCommand(reason);
  spawn(file, args, { stdio: ["pipe", "ignore", "ignore"] }).on("error", () => {});
}
