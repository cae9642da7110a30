// Runs a command in a pseudo-terminal. Output is copied to stdout, and input is read from a named pipe.
import { constants, openSync, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { getErrorMessage } from "../util/errors.ts";
import { TERMINAL_SIZE } from "./screen.ts";

const STDOUT = 1;
const COMMAND_NOT_FOUND_EXIT_CODE = 127;

/** Resolves with the command's exit code. */
export async function hostTerminal(inputPath: string, file: string, args: string[]): Promise<number> {
  const input = new Socket({ fd: openSync(inputPath, constants.O_RDWR), writable: false }).setEncoding("utf8");
  let nodePty: typeof import("@lydell/node-pty");
  try {
    nodePty = require("@lydell/node-pty");
  } catch (error) {
    const [cause] = getErrorMessage(error).split("\n");
    const advice = "Start the job without tty, or reinstall pi-nightjar with its optional dependencies.";
    writeFileSync(STDOUT, `tty requires the package @lydell/node-pty, which failed to load (${cause}). ${advice}\n`);
    return COMMAND_NOT_FOUND_EXIT_CODE;
  }
  const terminal = nodePty.spawn(file, args, { name: "xterm-256color", ...TERMINAL_SIZE, env: process.env });
  // Keep the slave side open. Node stops reading the master once the slave closes, which would lose the last lines.
  openSync((terminal as unknown as { ptsName: string }).ptsName, constants.O_RDWR | constants.O_NOCTTY);
  terminal.onData((text) => writeFileSync(STDOUT, text));
  input.on("data", (text: string) => terminal.write(text));
  // A stop also sends SIGTERM to the command. Exiting now would send it SIGHUP before it has cleaned up.
  process.on("SIGTERM", () => {});
  return new Promise((resolve) => terminal.onExit(({ exitCode, signal }) => resolve(signal ? 128 + signal : exitCode)));
}
