// Runs a task's commands in the write sandbox, if the task has one.

import { appendFileSync } from "node:fs";
import { constants } from "node:os";
import { resolve } from "node:path";
import type { ExitStatus } from "../../process/exit-status.ts";
import type { Command } from "../../process/run-command.ts";
import { PRIVATE_FILE_MODE } from "../../util/files.ts";
import { expandHome } from "../../util/paths.ts";
import { getCommonDirectory } from "../git/objects.ts";
import { Sandbox, type SandboxOptions } from "../isolation/sandbox/sandbox.ts";
import { getTemplateDirectory, getVerificationRoot } from "../isolation/sibling-path.ts";
import type { TaskDirectory } from "../state/directory.ts";
import type { Manifest } from "../state/manifest.ts";

const SIGNAL_EXIT_CODE_OFFSET = 128;

export interface WriteAccess {
  /** The workspace or the verification copy. */
  root: string;
  directories: string[];
  /** Files that the process may write, but not replace or delete. Each is created if it is missing. */
  files?: string[];
}

export class TaskSandbox {
  readonly #options: SandboxOptions;
  /** The checkout's git directories if the task runs in place. In a linked worktree, they are outside the checkout. */
  readonly #writableGitDirectories: string[];
  /** Created for the first command, because it lists the home directory and a task may wait for hours before that. */
  #sandbox: Sandbox | undefined;

  /** Returns undefined if the current run has no sandbox. */
  static create(task: TaskDirectory, manifest: Manifest): TaskSandbox | undefined {
    const { sandbox } = manifest.launch;
    return sandbox?.kind === "enabled" ? new TaskSandbox(task, manifest, sandbox.executable) : undefined;
  }

  private constructor(task: TaskDirectory, manifest: Manifest, executable: string) {
    const { checkout, config, project, workspaceRoot } = manifest;
    const gitDirectories = checkout.gitDir ? [checkout.gitDir, getCommonDirectory(checkout.gitDir)] : [];
    this.#writableGitDirectories = config.inPlace ? gitDirectories : [];
    this.#options = {
      executable,
      checkout: checkout.root,
      projectPaths: [...gitDirectories, workspaceRoot, getVerificationRoot(manifest), getTemplateDirectory(manifest)],
      writablePaths: config.writablePaths.map((path) => resolve(project, expandHome(path))),
      overridesDirectory: task.getFilePath("sandbox"),
    };
  }

  wrapCommand(command: Command, { root, directories, files = [] }: WriteAccess): Command {
    for (const file of files) appendFileSync(file, "", { mode: PRIVATE_FILE_MODE });
    this.#sandbox ??= new Sandbox(this.#options);
    return this.#sandbox.wrapCommand(command, [root, ...this.#writableGitDirectories, ...directories, ...files]);
  }
}

/** If a signal kills its child, bubblewrap exits with 128 plus the signal's number. This restores the signal. */
export function decodeSandboxExit(status: ExitStatus): ExitStatus {
  if (status.kind !== "exited") return status;
  const signalNumber = status.code - SIGNAL_EXIT_CODE_OFFSET;
  const signal = Object.entries(constants.signals).find(([, number]) => number === signalNumber)?.[0];
  return signal ? { kind: "signalled", signal } : status;
}
