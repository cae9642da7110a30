// Validates the request, builds the task in a draft directory, and publishes it with one atomic rename.

import { realpathSync, renameSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { generateId } from "../../process/environment-markers.ts";
import { formatSingleLine } from "../../text/sanitize.ts";
import { ignoreErrors, UsageError } from "../../util/errors.ts";
import { createDirectory, createExclusive, writeAtomic } from "../../util/files.ts";
import { isPathInside } from "../../util/paths.ts";
import { runPreflight } from "../agent/preflight.ts";
import { isProjectTrusted } from "../agent/trust.ts";
import { getBranchName, moveBranch } from "../git/branch.ts";
import { checkGit, findCheckout, Git } from "../git/client.ts";
import { chooseWorkspaceRoot } from "../isolation/sibling-path.ts";
import { type Config, type ConfigKeys, loadConfig } from "../state/config.ts";
import { TaskDirectory } from "../state/directory.ts";
import { findTask, getProjectDirectory, getStateDirectory } from "../state/discovery.ts";
import type { LaunchConfig } from "../state/launch-config.ts";
import { assertWorkspaceIsFree, withAdmissionLock } from "../state/locks.ts";
import type { Checkout } from "../state/manifest.ts";
import { getEndState, hasFailedBeforeBaseline, type Manifest, RUNNING } from "../state/manifest.ts";
import { getMetric } from "../state/metric.ts";
import { ensureLink, mirrorRecords } from "../state/mirror.ts";
import { ProgressWriter } from "../state/progress.ts";
import { detectTestCommand } from "../verify/detect-test-command.ts";
import { formatMissingCommandError } from "../verify/missing-command.ts";
import { resolvePins, writePins } from "../verify/protected-files.ts";
import { assertNotInsideTask } from "./caller.ts";
import { cleanTask } from "./clean.ts";
import type { PlanRequest } from "./create-plan.ts";
import { findAvailableSlug, validateSlug } from "./slug.ts";
import { assertLinkPaths, assertProjectSize, findBaseCommit } from "./validate-project.ts";
import { waitForBaseline } from "./wait-for-baseline.ts";

const TITLE_CHARS = 100;

export interface StartRequest {
  project: string;
  goal: string;
  goalFile?: string;
  planRequest?: PlanRequest;
  slug?: string;
  rubric?: string;
  pins: string[];
  inWorktree: boolean;
  /** False with `--no-criteria`, which also overrides the configured criteria. */
  usesCriteria: boolean;
  allowsMissingCommand: boolean;
  after?: { slug: string; onItsBranch: boolean };
  flags: ConfigKeys;
  owner: Manifest["owner"];
}

/** The configuration, launch settings and checkout that a request resolves to on this machine. */
export interface ResolvedStartOptions {
  config: Config;
  launch: LaunchConfig;
  checkout: Checkout;
}

/** `onProgress` receives a line for each slow step of copying the project. */
export async function startTask(
  request: StartRequest,
  onProgress: (text: string) => void,
): Promise<{ task: TaskDirectory; warnings: string[] }> {
  const { project, goal } = request;
  assertNotInsideTask();
  if (goal.trim() === "") throw new UsageError("The goal is empty. Pass it as an argument or with --goal-file.");
  if (request.slug !== undefined) validateSlug(request.slug);
  const trusted = isProjectTrusted(project);
  const [loadedConfig] = await Promise.all([loadConfig(project, trusted, request.flags), checkGit(project)]);
  const checkout = await findCheckout(project);
  const inWorktree = request.inWorktree || Boolean(getMetric(loadedConfig) ?? request.after?.onItsBranch);
  if (request.planRequest && getMetric(loadedConfig)) {
    throw new UsageError(
      "--plan cannot be combined with minimize or maximize, which decide by themselves what is kept.",
    );
  }
  if (inWorktree && request.flags.inPlace) {
    throw new UsageError(
      "--in-place cannot be combined with --worktree, --plan, --from or a metric, which work on a branch.",
    );
  }
  // A flag that asks for a branch overrides `inPlace` in a config file.
  const overridesInPlace = inWorktree && loadedConfig.inPlace;
  const config = overridesInPlace
    ? await loadConfig(project, trusted, { ...request.flags, inPlace: false })
    : loadedConfig;
  if (!inWorktree) await assertProjectSize(checkout);
  await assertLinkPaths(checkout, config.linkPaths);
  const criteria = request.usesCriteria ? config.criteria : undefined;
  const { launch, warnings, missingPrograms } = await runPreflight(project, { ...config, criteria }, trusted);
  // The set-up may install a program, and the criteria may build one at a path. The baseline run decides in those cases.
  const missingProgram = missingPrograms.find((program) => !program.includes("/") && !config.worktreeSetup);
  if (criteria && missingProgram && !request.allowsMissingCommand)
    throw new Error(formatMissingCommandError(criteria, `${missingProgram} is not on PATH.`));
  const task = await withAdmissionLock(() => createTask({ ...request, inWorktree }, { config, launch, checkout }));
  await waitForBaseline(task, onProgress);

  // A resume cannot change the metric, so a task whose metric gives no value is removed, as is one with a mistyped command.
  const manifest = task.readManifest();
  const isRefused = getMetric(config) || getEndState(manifest)?.reasonCode === "command-not-found";
  if (!hasFailedBeforeBaseline(manifest) || !isRefused) return { task, warnings };
  await cleanTask(task, true, project);
  throw new Error(getEndState(manifest)?.reason);
}

export async function createTask(request: StartRequest, options: ResolvedStartOptions): Promise<TaskDirectory> {
  const { project, goal, rubric, owner, planRequest } = request;
  const { launch, checkout } = options;
  const givenCriteria = request.usesCriteria ? options.config.criteria : undefined;
  // The test script of an untrusted project is a command that the project names.
  const shouldDetect = request.usesCriteria && !givenCriteria && launch.trusted;
  const detectedCommand = shouldDetect ? await detectTestCommand(project) : undefined;
  const config = { ...options.config, criteria: givenCriteria ?? detectedCommand };
  const after = resolveDependency(request, checkout);
  if (config.inPlace && !after) assertWorkspaceIsFree(checkout.root);
  const slug = await findAvailableSlug(request, checkout);
  const worktree = request.inWorktree
    ? {
        branch: getBranchName(slug),
        baseCommit: await findBaseCommit(project, checkout),
        targetBranch: (await new Git(checkout.root).readHead())?.branch,
      }
    : undefined;
  // The dependency may still create the files to pin, so its patterns are not checked yet.
  const pending = after ? request.pins : resolvePins({ project, checkout }, request.pins);

  const id = generateId(12);
  const workspaceRoot = config.inPlace ? checkout.root : chooseWorkspaceRoot(checkout.root, slug, id);
  const goalPath = getPathInRepository(request.goalFile, checkout);
  const createdAt = Date.now();
  const manifest: Manifest = {
    version: 3,
    slug,
    id,
    title: formatSingleLine(goal.trimStart().slice(0, 10 * TITLE_CHARS), TITLE_CHARS),
    createdAt,
    project,
    checkout,
    workspaceRoot,
    workspace: join(workspaceRoot, relative(checkout.root, project)),
    worktree,
    rubric,
    goalFile: goalPath && join(workspaceRoot, goalPath),
    plan: planRequest && { ...planRequest.plan, path: getPathInRepository(planRequest.plan.file, checkout) },
    after,
    config,
    detectedCriteria: detectedCommand === undefined ? undefined : { command: detectedCommand },
    allowsMissingCommand: request.allowsMissingCommand || undefined,
    launch,
    owner,
    shift: { n: 1, startedAt: createdAt, firstRound: 1, earlierMs: 0 },
    intended: [],
    rounds: [],
    state: after ? { kind: "waiting" } : RUNNING,
  };

  const task = new TaskDirectory(join(getProjectDirectory(checkout.root), slug));
  const draft = new TaskDirectory(join(dirname(task.path), ".draft"));
  rmSync(draft.path, { recursive: true, force: true });
  createDirectory(draft.path);
  // The user's agent directory may be inside a git repository.
  createExclusive(getStateDirectory(".gitignore"), "*\n");
  writePins(draft, { pinned: {}, pending, piResources: {} });
  writeAtomic(draft.getFilePath("goal.md"), goal, { durable: true });
  if (planRequest) writeAtomic(draft.getFilePath("plan.txt"), planRequest.text, { durable: true });
  draft.writeManifest(manifest);
  new ProgressWriter(draft, manifest).update({});
  if (worktree) await moveBranch(new Git(checkout.root), worktree.branch, worktree.baseCommit, worktree.baseCommit);
  renameSync(draft.path, task.path);
  mirrorRecords(task);
  ensureLink(project, task);
  return task;
}

function resolveDependency({ project, after }: StartRequest, checkout: Checkout): Manifest["after"] {
  if (!after) return undefined;
  const dependency = findTask(project, after.slug);
  const other = dependency.readManifest();
  if (after.onItsBranch && !(other.worktree && other.checkout.root === checkout.root)) {
    throw new Error(
      `--from requires a task with a branch in this repository, and ${dependency.slug} has none. Use --after.`,
    );
  }
  return { ...after, folder: dependency.path };
}

function getPathInRepository(file: string | undefined, { root }: Checkout): string | undefined {
  const path = file && ignoreErrors(() => realpathSync(file));
  return path && isPathInside(path, root) ? relative(root, path) : undefined;
}
