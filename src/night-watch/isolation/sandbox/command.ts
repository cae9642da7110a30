// Builds the bubblewrap command. It unshares only the mount namespace, and the user namespace that an ordinary user
// needs for that. A PID namespace would not forward SIGTERM, and would hide the supervisor.

import { findExecutable } from "../../../process/executables.ts";
import { type Command, SIDE_INPUT_DESCRIPTOR } from "../../../process/run-command.ts";
import { quoteShellArgument } from "../../../process/shell.ts";
import type { Mount } from "./mounts.ts";

const COMMAND_VARIABLE = "NIGHTJAR_COMMAND";

/** A file whose content replaces that of `target` inside the sandbox. */
export interface FileOverride {
  source: string;
  target: string;
}

/**
 * Returns a command that runs `command` under `executable`. bubblewrap stays alive as the parent process, so its
 * command line contains neither the mounts nor `command`: `pkill -f node` or `pgrep -f server` would match them.
 */
export function buildSandboxCommand(
  executable: string,
  { file, args, env = process.env }: Command,
  mounts: Mount[],
  overrides: FileOverride[] = [],
): Command {
  const options = [
    // A path may be deleted after it was listed, which the -try variants tolerate.
    ...mounts.flatMap(({ path, isWritable }) => [isWritable ? "--bind-try" : "--ro-bind-try", path, path]),
    ...overrides.flatMap(({ source, target }) => ["--ro-bind-try", source, target]),
    ...["--dev-bind", "/dev", "/dev", "--bind", "/proc", "/proc"],
    // Root keeps its other capabilities, but cannot remount or unmount a path.
    ...(process.getuid?.() === 0 ? ["--cap-add", "ALL", "--cap-drop", "CAP_SYS_ADMIN"] : []),
  ];
  const script = `unset ${COMMAND_VARIABLE}; exec ${[file, ...args].map(quoteShellArgument).join(" ")}`;
  return {
    file: executable,
    args: ["--args", String(SIDE_INPUT_DESCRIPTOR), "--", ...getLauncherShell(), "-c", `eval "$${COMMAND_VARIABLE}"`],
    env: { ...env, [COMMAND_VARIABLE]: script },
    sideInput: options.map((option) => `${option}\0`).join(""),
    isWrapper: true,
  };
}

/** dash drops exported functions and variables such as `npm_config_a-b`. In POSIX mode, bash reads no startup file. */
function getLauncherShell(): string[] {
  const bash = findExecutable("bash");
  return bash ? [bash, "--posix"] : ["/bin/sh"];
}
