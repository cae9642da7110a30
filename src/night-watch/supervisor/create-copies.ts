// Creates the workspace and the verification copy, and runs the set-up in each.

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { findExecutable } from "../../process/executables.ts";
import { formatExitStatus, isSuccessfulExit } from "../../process/exit-status.ts";
import { parsePrograms } from "../../process/parse-command.ts";
import { formatCount, formatMegabytes, formatPathList } from "../../text/format.ts";
import { createDirectory } from "../../util/files.ts";
import { MINUTE_MS } from "../../util/timers.ts";
import { runPreflight } from "../agent/preflight.ts";
import { findCheckoutLinks, findCheckoutMentions } from "../isolation/checkout-references.ts";
import { type CopyPlan, createProjectCopy, planProjectCopy } from "../isolation/project-copy.ts";
import { PathRewriter } from "../isolation/rewrite-paths.ts";
import { explainRefusedWrite } from "../isolation/sandbox/read-only-error.ts";
import { overlayDirectory } from "../isolation/store-workspace.ts";
import { applyResolvedModels } from "../state/launch-config.ts";
import type { Manifest } from "../state/manifest.ts";
import { SetupError } from "../state/reason-codes.ts";
import type { TaskContext } from "./task-context.ts";

const BYTES_PER_MB = 1024 * 1024;
/** A smaller project is copied too quickly for its progress to be worth showing. */
const LARGE_PROJECT = { fileCount: 5000, bytes: 100 * BYTES_PER_MB };
const MAX_LISTED_PATHS = 8;

/** `commit` is the tip of the task's branch, if it has one. Returns the workspace's tree. */
export async function createCopies(context: TaskContext, commit: string | undefined): Promise<string> {
  const { task, store, workspace, verificationCopy, progress, stopSignal } = context;
  const { manifest } = store;
  progress.enterPhase("copying");
  const plan = await planProjectCopy(workspace.store, manifest, commit);
  const roots = manifest.config.proof ? [workspace.root, verificationCopy.root] : [workspace.root];
  showCopyProgress(context, plan, "Copying the project");
  await waitForAll(roots.map((root) => createProjectCopy(workspace.store, manifest, plan, root, stopSignal)));
  createDirectory(manifest.workspace);
  for (const root of roots) overlayDirectory(task.suppliedFilesDirectory, root);
  for (const root of roots) await runSetup(context, root);
  assertProgramsExist(manifest);

  progress.enterPhase("copying");
  showCopyProgress(context, plan, "Saving the copy's initial state");
  const [tree = ""] = await waitForAll([
    workspace.initialize(),
    manifest.config.proof ? verificationCopy.saveTemplate(undefined, stopSignal).then(() => "") : Promise.resolve(""),
  ]);
  store.save({ copyWarnings: await listCopyWarnings(manifest, plan) });
  if (manifest.worktree && !manifest.baseline) await assertModelsExist(manifest);
  return tree;
}

export async function runSetup(context: TaskContext, root: string): Promise<void> {
  const { store, runner, progress, stopSignal } = context;
  const { worktreeSetup, roundDeadlineMin } = store.manifest.config;
  if (!worktreeSetup) return;
  const timeoutMs = roundDeadlineMin * MINUTE_MS;
  progress.enterPhase("setup", Date.now() + timeoutMs);
  const { result } = await runner.runScript(worktreeSetup, { kind: "setup", root, timeoutMs, signal: stopSignal });
  if (isSuccessfulExit(result.ending)) return;
  const details = explainRefusedWrite(store.manifest, result) ?? result.output;
  throw new SetupError(`The set-up command ${formatExitStatus(result.ending)}.\n${details}`.trim());
}

/** Unlike `Promise.all`, leaves nothing running when one of `operations` fails. */
async function waitForAll<T>(operations: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(operations);
  return Promise.all(operations);
}

function showCopyProgress({ progress }: TaskContext, { scan, ignoredBytes }: CopyPlan, step: string): void {
  if (scan.fileCount < LARGE_PROJECT.fileCount && ignoredBytes < LARGE_PROJECT.bytes) return;
  progress.update({
    current: `${step}: ${formatCount(scan.fileCount, "file")}, with ${formatMegabytes(ignoredBytes)} of ignored files`,
  });
}

async function listCopyWarnings(manifest: Manifest, { scan, omittedPaths }: CopyPlan): Promise<string[]> {
  const [links, mentions] = await Promise.all([findCheckoutLinks(manifest, scan), findCheckoutMentions(manifest)]);
  const formatPaths = (paths: string[]): string => formatPathList(paths, MAX_LISTED_PATHS);
  const warnings = [
    omittedPaths.length > 0 &&
      `These ignored paths were not copied, because maxCopyMb is ${manifest.config.maxCopyMb}: ${formatPaths(omittedPaths)}. Raise it, or list them in linkPaths.`,
    links.length > 0 && `These links lead back to your checkout, so commands use its files: ${formatPaths(links)}.`,
    mentions.length > 0 &&
      `These files contain the path of your checkout, so a command that reads them uses it: ${formatPaths(mentions)}.`,
  ];
  return warnings.filter((warning) => typeof warning === "string");
}

/** If a copy lacks the checkout's virtual environment, the criteria would fail, or run another program of that name. */
function assertProgramsExist({ config, project, checkout, workspaceRoot, detectedCriteria }: Manifest): void {
  // A detected command that cannot run fails at the baseline, and is then not used.
  const criteria = detectedCriteria ? undefined : config.criteria;
  const rewriter = new PathRewriter(checkout.root, workspaceRoot);
  for (const word of parsePrograms([criteria, config.minimize, config.maximize].join("\n")).programs) {
    const program = word.includes("/") ? resolve(project, word) : findExecutable(word);
    if (!program || !existsSync(program) || existsSync(rewriter.rewriteText(program))) continue;
    throw new SetupError(
      `The criteria run ${word}, which is ${program} in your checkout, but the task's copy lacks it. Give a command that creates it with --setup.`,
    );
  }
}

/** A branch lacks an uncommitted project extension, which may be what provides the model. */
async function assertModelsExist({ project, workspace, launch, config }: Manifest): Promise<void> {
  const isMissing = (name: string): boolean =>
    existsSync(join(project, ".pi", name)) && !existsSync(join(workspace, ".pi", name));
  if (!["extensions", "settings.json"].some(isMissing)) return;
  await runPreflight(workspace, applyResolvedModels(launch, { ...config, piBin: launch.pi.at(-1) }), launch.trusted);
}
