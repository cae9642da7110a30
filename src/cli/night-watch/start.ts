// The `start` and `resume` subcommands.

import { createReadStream, existsSync } from "node:fs";
import { join } from "node:path";
import { createPlan, type PlanRequest } from "../../night-watch/commands/create-plan.ts";
import { findTaskToResume, resumeTask } from "../../night-watch/commands/resume.ts";
import { type StartRequest, startTask } from "../../night-watch/commands/start.ts";
import { describeBaselineCriteria, describeBaselineMetric } from "../../night-watch/commands/wait-for-baseline.ts";
import { explainRefusedWrite } from "../../night-watch/isolation/sandbox/read-only-error.ts";
import { listSandboxNotes } from "../../night-watch/report/sandbox.ts";
import { formatField, formatNextCommands, formatSetup, formatWarnings } from "../../night-watch/report/status.ts";
import type { TaskView } from "../../night-watch/report/task-view.ts";
import { readTaskView } from "../../night-watch/report/task-view.ts";
import { describeUnusedTestCommand } from "../../night-watch/report/warnings.ts";
import type { TaskDirectory } from "../../night-watch/state/directory.ts";
import type { Manifest } from "../../night-watch/state/manifest.ts";
import { hasFailedBeforeBaseline, isPrepared } from "../../night-watch/state/manifest.ts";
import { listPlanItems } from "../../night-watch/state/plan.ts";
import { getCurrentSession } from "../../night-watch/supervisor/notify-session.ts";
import { listProtectedFiles } from "../../night-watch/verify/protected-files.ts";
import { NO_TEST_FILES_WARNING } from "../../night-watch/verify/work-warnings.ts";
import { isSuccessfulExit } from "../../process/exit-status.ts";
import { formatCount, formatPathList } from "../../text/format.ts";
import { truncateEnd } from "../../text/truncate.ts";
import { decodeText } from "../../util/config-files.ts";
import { getErrorMessage, UsageError } from "../../util/errors.ts";
import { createLimitError, LIMITS } from "../../util/limits.ts";
import { expandHome } from "../../util/paths.ts";
import { readStreamWithLimit } from "../read-input.ts";
import { isSlashCommand, print } from "./context.ts";
import { getConfigOverrides, type SharedFlags } from "./flags.ts";
import { followTask } from "./wait.ts";

const MAX_LISTED_PROTECTED_FILES = 5;
const MAX_LISTED_ITEMS = 5;
const AGENT_INSTRUCTIONS =
  "The end of the task will wake this session, so do not wait or poll. Tell the user the criteria, the limits and any warning, and end your turn. They can check on it with /watch.";
const FLAG_IN_GOAL =
  /\s(--(?:(?:no-)?criteria|max-[a-z]+|plan|worktree|in-place|allow-push|sandbox|writable|review|setup|no-proof|m(?:in|ax)imize|target|after|from|round-deadline|\w+-model))\b/;

interface StartFlags extends SharedFlags {
  review?: string;
  slug?: string;
  goalFile?: string;
  plan?: string;
  usesCriteria?: boolean;
  force?: boolean;
  worktree?: boolean;
  after?: string;
  from?: string;
}

interface ResumeFlags extends SharedFlags {
  note?: string;
  unpin?: string[];
  rebase?: boolean;
}

export async function runStart(words: string[], flags: StartFlags): Promise<void> {
  if (flags.goalFile !== undefined && words.length > 0)
    throw new UsageError("A goal argument cannot be combined with --goal-file.");
  if (flags.after && flags.from)
    throw new UsageError("--after cannot be combined with --from, which also waits for its task.");
  assertValuesAreQuoted(words, flags);
  const planRequest = flags.plan === undefined ? undefined : await readPlan(flags.plan);
  const givenGoal = flags.goalFile === undefined ? words.join(" ") : await readTextFile("goal", flags.goalFile);
  const goal = givenGoal || (planRequest?.defaultGoal ?? "");
  if (Buffer.byteLength(goal) > LIMITS.goalBytes) throw createLimitError("The goal", LIMITS.goalBytes, "bytes");
  const request = { ...buildStartRequest(process.cwd(), goal, flags), planRequest };
  const starting = startTask(request, printProgress).then(({ task, warnings }) => {
    const view = readTaskView(task);
    const { manifest } = view;
    if (hasFailedBeforeBaseline(manifest) && !flags.wait) throw createPreparationError(view);
    print(
      ...formatTaskSettings(task, manifest),
      ...formatField("Baseline", describeBaselineCriteria(manifest)),
      ...formatField("Baseline", describeBaselineMetric(task, manifest)),
      ...formatField("Tests", describeTestFiles(manifest)),
      ...formatWarnings([...warnings, ...listPreparationWarnings(manifest), ...warnAboutFlagInGoal(goal)]),
      ...listStartNotes(manifest),
      `Started ${task.slug}.`,
      ...(flags.wait ? [] : formatHandoff(view)),
    );
    return task;
  });
  await (flags.wait ? followTask(starting) : starting);
}

export async function runResume(slug: string | undefined, flags: ResumeFlags): Promise<void> {
  const task = findTaskToResume(process.cwd(), slug);
  const { criteriaFiles: pins = [], unpin: unpins = [], note, rebase } = flags;
  const request = {
    flags: getConfigOverrides(flags),
    pins,
    unpins,
    note,
    rebase,
    owner: getCurrentSession(isSlashCommand),
  };
  const resuming = resumeTask(task, request, printProgress).then((warnings) => {
    const view = readTaskView(task);
    const { manifest } = view;
    if (view.end && !isPrepared(manifest) && !flags.wait) throw createPreparationError(view);
    const allWarnings = [...warnings, ...(manifest.copyWarnings ?? [])];
    print(`Resumed ${task.slug}.`, ...formatTaskSettings(task, manifest), ...formatWarnings(allWarnings));
    if (manifest.owner?.wake && request.owner && !flags.wait) print(AGENT_INSTRUCTIONS);
    return task;
  });
  await (flags.wait ? followTask(resuming) : resuming);
}

export function buildStartRequest(project: string, goal: string, flags: StartFlags): StartRequest {
  const predecessor = flags.from ?? flags.after;
  return {
    project,
    goal,
    goalFile: flags.goalFile && expandHome(flags.goalFile),
    slug: flags.slug,
    rubric: flags.review,
    pins: flags.criteriaFiles ?? [],
    inWorktree: flags.worktree ?? flags.plan !== undefined,
    usesCriteria: flags.usesCriteria ?? true,
    allowsMissingCommand: flags.force ?? false,
    after: predecessor === undefined ? undefined : { slug: predecessor, onItsBranch: flags.from !== undefined },
    flags: getConfigOverrides(flags),
    owner: getCurrentSession(isSlashCommand),
  };
}

/** Formats the parsed settings, so that the user can notice a quoting mistake before leaving the task unattended. */
function formatTaskSettings(task: TaskDirectory, manifest: Manifest): string[] {
  const { title, after } = manifest;
  const protectedFiles = listProtectedFiles(task);
  const startCondition = after?.onItsBranch
    ? `from the branch of ${after.slug}, once it is DONE`
    : `once ${after?.slug} has ended`;
  return [
    ...formatField("Goal", title),
    ...formatField("Plan", describePlan(manifest)),
    ...formatField("Pinned", formatPathList(protectedFiles, MAX_LISTED_PROTECTED_FILES)),
    ...formatField("Starts", after && startCondition),
    ...formatSetup(manifest),
    ...listSandboxNotes(manifest),
    ...describeRefusedWrite(manifest),
  ];
}

function describeRefusedWrite(manifest: Manifest): string[] {
  const explanation = isPrepared(manifest) && explainRefusedWrite(manifest, manifest.baseline?.criteria);
  if (!explanation) return [];
  return [`The criteria failed before any work. ${explanation} to night-watch resume, after night-watch stop.`];
}

/**
 * Throws if a flag's value appears to be unquoted. The flag would receive only the first word and the goal the rest,
 * which would silently weaken the check.
 */
function assertValuesAreQuoted(words: string[], flags: StartFlags): void {
  const { criteria, criteriaFiles, review, worktreeSetup, minimize, maximize } = flags;
  if (words.length < 2 || !(criteria || criteriaFiles || review || worktreeSetup || minimize || maximize)) return;
  const isQuoted = (word: string): boolean => /\s/.test(word);
  const isFile = (word: string): boolean => /[./]/.test(word) && existsSync(word);
  const ambiguousWord = words.some(isQuoted)
    ? (words.find((word) => !isQuoted(word)) ?? words[0])
    : criteriaFiles && words.find(isFile);
  if (ambiguousWord === undefined) return;
  throw new UsageError(
    `${JSON.stringify(truncateEnd(ambiguousWord, 60))} may be part of a flag's value or of the goal. Quote the goal and each flag value, including globs.`,
  );
}

/** An agent that has started a task would otherwise run the suggested `follow`, and pay for the wait. */
function formatHandoff(view: TaskView): string[] {
  return view.manifest.owner?.wake ? [AGENT_INSTRUCTIONS] : formatNextCommands(view);
}

function printProgress(text: string): void {
  process.stderr.write(`${text}\n`);
}

function createPreparationError(view: TaskView): Error {
  return new Error([view.end?.reason, ...formatNextCommands(view)].join("\n"));
}

function describePlan(manifest: Manifest): string | undefined {
  const { plan } = manifest;
  if (!plan) return undefined;
  const openItems = listPlanItems(manifest).filter(({ state }) => state === "open");
  const checked = plan.checkedAtStart > 0 ? `, and ${plan.checkedAtStart} checked before the start` : "";
  const titles = openItems.slice(0, MAX_LISTED_ITEMS).map(({ number, title }) => `${number}. ${title}`);
  const omitted = openItems.length > titles.length ? [`and ${openItems.length - titles.length} more`] : [];
  return [`${plan.file}: ${formatCount(openItems.length, "open item")}${checked}`, ...titles, ...omitted].join("\n");
}

function describeTestFiles({ baseline, config }: Manifest): string | undefined {
  const count = baseline?.testFileCount;
  if (count === undefined || !config.criteria || !config.proof) return undefined;
  return `${formatCount(count, "file")} ${count === 1 ? "counts as a test" : "count as tests"}`;
}

function listPreparationWarnings(manifest: Manifest): string[] {
  const { copyWarnings = [], baseline, config, plan } = manifest;
  const lacksTests = config.criteria && config.proof && baseline?.testFileCount === 0 && !baseline.hasTestResults;
  const warnings = [
    describeUnusedTestCommand(manifest),
    lacksTests && NO_TEST_FILES_WARNING,
    plan &&
      baseline?.criteria &&
      !isSuccessfulExit(baseline.criteria.ending) &&
      "The criteria fail at the start, and no item is accepted until they pass.",
  ];
  return [...copyWarnings, ...warnings.filter((warning) => typeof warning === "string")];
}

function listStartNotes({ worktree, config, launch, goalFile, prepared, plan, workspaceRoot }: Manifest): string[] {
  return [
    worktree && "The task starts from HEAD, without your uncommitted changes. Your checkout stays untouched.",
    config.inPlace && "Until the task ends, any edit in this checkout is attributed to the worker.",
    !worktree &&
      !config.inPlace &&
      "The task works in a copy, so you can keep working. At DONE, its changes are applied here.",
    worktree &&
      goalFile &&
      prepared &&
      !existsSync(goalFile) &&
      "The goal file is not committed, so the worker gets its text and cannot update its checkboxes.",
    plan &&
      prepared &&
      !(plan.path && existsSync(join(workspaceRoot, plan.path))) &&
      "The plan file is not committed, so its checkboxes are not updated. night-watch status shows each item.",
    !launch.trusted &&
      "pi does not trust this project, so its extensions and settings are not loaded, and no test command is detected.",
  ].filter((line) => typeof line === "string");
}

/** In /watch, everything from the goal's first word on is goal text, including words that look like flags. */
function warnAboutFlagInGoal(goal: string): string[] {
  const flag = isSlashCommand && FLAG_IN_GOAL.exec(goal)?.[1];
  return flag
    ? [
        `${flag} came after the goal, so it is part of the goal text. To use it as a flag, run /watch stop, then start again with the flag before the goal.`,
      ]
    : [];
}

async function readPlan(path: string): Promise<PlanRequest> {
  if (path === "-") throw new UsageError('--plan must name a file, but received "-".');
  return createPlan(expandHome(path), await readTextFile("plan", path));
}

async function readTextFile(kind: "goal" | "plan", path: string): Promise<string> {
  const source = path === "-" ? `The ${kind} on stdin` : `The ${kind} file ${path}`;
  const flag = kind === "goal" ? "--goal-file" : "--plan";
  const stream = path === "-" ? process.stdin : createReadStream(expandHome(path));
  const bytes = await readStreamWithLimit(LIMITS.goalBytes, stream).catch((error) => {
    throw new Error(`${source} cannot be read (${getErrorMessage(error)}). Check the path given to ${flag}.`);
  });
  if (!bytes) throw createLimitError(source, LIMITS.goalBytes, "bytes");
  return decodeText(bytes, source).replace(/\r\n?/g, "\n").trimEnd();
}
