// Keeps the verification copy's dependencies equal to those that the work asks for.

import { isSuccessfulExit } from "../../process/exit-status.ts";
import { MINUTE_MS } from "../../util/timers.ts";
import { encodeRawPath } from "../git/paths.ts";
import type { ScriptResult, Snapshot } from "../state/rounds.ts";
import type { VerificationContext } from "./context.ts";
import { findInstallCommands } from "./install-commands.ts";
import { computeDigest } from "./run-cache.ts";
import type { WorkSplit } from "./split-work.ts";

export interface InstallFailure {
  command: string;
  result: ScriptResult;
}

/** Installs once for each content of the manifests and lockfiles. The result becomes the copy's new template. */
export async function installDependencies(
  context: VerificationContext,
  snapshot: Snapshot,
  split: WorkSplit,
  signal: AbortSignal,
): Promise<InstallFailure | undefined> {
  const { store, workspace, verificationCopy, progress, runner } = context;
  const { worktreeSetup, roundDeadlineMin } = store.manifest.config;
  const description = split.describeDependencies();
  const key = description && computeDigest(description);
  const installed = verificationCopy.readTemplate()?.dependencies;
  if (key === (installed?.key ?? "")) return undefined;

  // The files of the previous install count too, because the work may have reverted them.
  const changedPaths = split.changes.filter(({ kind }) => kind === "dependency").map(({ path }) => path);
  const paths = [...new Set([...changedPaths, ...(installed?.paths ?? [])])];
  const treePaths = await workspace.store.listTreePaths(snapshot.tree);
  await verificationCopy.reset({ tree: snapshot.tree });
  const { root } = verificationCopy;
  const commands = worktreeSetup
    ? [{ command: worktreeSetup, directory: undefined }]
    : await findInstallCommands(root, paths, (path) => treePaths.has(encodeRawPath(path)));
  if (commands.length === 0) return undefined;

  const timeoutMs = roundDeadlineMin * MINUTE_MS;
  for (const { command, directory } of commands) {
    progress.enterPhase("setup", Date.now() + timeoutMs);
    const { result } = await runner.runScript(command, { kind: "setup", root, directory, timeoutMs, signal });
    if (!isSuccessfulExit(result.ending)) return { command, result };
  }
  await verificationCopy.saveTemplate({ key, paths });
  return undefined;
}
