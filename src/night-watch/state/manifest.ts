// The persistent state of a task. Only the holder of the task's lock writes it. Times are epoch milliseconds.

import * as v from "valibot";
import { formatCount } from "../../text/format.ts";
import { Config } from "./config.ts";
import { LaunchConfig } from "./launch-config.ts";
import { ReasonCode } from "./reason-codes.ts";
import { type CompletedRound, isCompleted, Round, ScriptResult, Snapshot } from "./rounds.ts";
import { sumUsage, type Usage } from "./usage.ts";

const Paths = v.array(v.string());

/** The user's copy of the project. `gitDir` is absent for a project outside git. */
const Checkout = v.object({ root: v.string(), gitDir: v.optional(v.string()) });
export type Checkout = v.InferOutput<typeof Checkout>;

/** The checkout's branch, and the merge or rebase that is in progress in it. */
const CheckoutState = v.object({ branch: v.optional(v.string()), operation: v.optional(v.string()) });
export type CheckoutState = v.InferOutput<typeof CheckoutState>;

/** The branch of a task that was started with `--worktree`. */
const Worktree = v.object({
  branch: v.string(),
  baseCommit: v.string(),
  /** The user's branch from which the task, or the first task of its `--from` chain, started. */
  targetBranch: v.optional(v.string()),
  /** The commit at which the task last left the branch, and the snapshot that it contains. */
  published: v.optional(v.object({ commit: v.string(), tree: v.string() })),
  /** The branch is still at this commit, because the base has moved and `published` has been rebased only in the store. */
  replacedCommit: v.optional(v.string()),
  /** The files in which the work conflicted with the moved base. Set until the next commit is published. */
  rebaseConflicts: v.optional(Paths),
  /** The user committed to the branch while the task was halted. */
  hasUserCommits: v.optional(v.boolean()),
});
export type Worktree = v.InferOutput<typeof Worktree>;

/** How the workspace was created. Each run creates it anew. */
const Preparation = v.object({
  /** The number of the run. */
  run: v.number(),
  /** The workspace's files and HEAD before any work was put into it. */
  tree: v.string(),
  commit: v.optional(v.string()),
  /** The files in which the user's changes conflicted with the work. They have conflict markers. */
  conflicts: v.optional(Paths),
  /** The worker has rebased onto `commit`. The other fields are the base with which the copies were created. */
  movedBase: v.optional(v.object({ commit: v.string(), initialCommit: v.string(), initialTree: v.string() })),
  /** The workspace's files when the run ended. Set once they are stored, so that the workspace can be deleted. */
  storedTree: v.optional(v.string()),
});

/** One change of the checkout: the trees with its version of the affected files before and after. */
const CheckoutWrite = v.object({ id: v.string(), before: v.string(), after: v.string() });
export type CheckoutWrite = v.InferOutput<typeof CheckoutWrite>;

/** The part of the task's work that is in the checkout. */
const Delivery = v.object({
  /** The snapshot whose changes the checkout has. */
  tree: v.string(),
  /** The writes that `undo` would revert, oldest first. */
  writes: v.array(CheckoutWrite),
  /** The declared ignored files that were delivered. */
  ignoredPaths: v.optional(Paths),
  appliedAt: v.optional(v.number()),
  /** A command that began to write and has not finished. */
  pending: v.optional(v.picklist(["apply", "undo"])),
});

/** The plan of a task that was started with `--plan`. */
const Plan = v.object({
  /** The file as the user named it. */
  file: v.string(),
  /** Its path relative to the repository root, if it is inside the repository. */
  path: v.optional(v.string()),
  /** The items that were open at the start. An item's number is its index plus 1. `key` identifies it in the file. */
  items: v.array(v.object({ key: v.string(), title: v.string(), line: v.number() })),
  checkedAtStart: v.number(),
  /** The items that a worker most recently named at the gate. */
  submission: v.optional(v.object({ round: v.number(), items: v.array(v.number()) })),
  /** The rounds whose work `undo` reverted before a resume. */
  undoneRounds: v.array(v.number()),
});
export type Plan = v.InferOutput<typeof Plan>;

const EndState = v.picklist(["DONE", "HALT_STAGNANT", "HALT_BUDGET", "HALT_ERROR", "HALT_BLOCKED", "STOPPED"]);
export type EndState = v.InferOutput<typeof EndState>;
export type TaskState = "WAITING" | "RUNNING" | "BACKOFF" | EndState;

const EndedState = v.object({
  kind: v.literal("ended"),
  outcome: EndState,
  reasonCode: ReasonCode,
  reason: v.string(),
  at: v.number(),
  /** What went wrong as the task ended. */
  warnings: v.optional(v.array(v.string())),
  /** Why the work of a DONE task could not be applied to the checkout. */
  applyError: v.optional(v.string()),
  /** The commands that install the work's changed dependencies. */
  installCommands: v.optional(v.array(v.string())),
  /** The disk space that the task took when it ended. */
  diskBytes: v.optional(v.number()),
  /** The user's commits that only the store still has. A worker could drop them in earlier releases. */
  unreachableCommits: v.optional(v.array(v.string())),
  /** Whether the end notifications have been sent. */
  told: v.boolean(),
});
export type EndedState = v.InferOutput<typeof EndedState>;

const TaskLifecycleState = v.variant("kind", [
  v.object({ kind: v.literal("waiting") }),
  v.object({ kind: v.literal("running") }),
  v.object({ kind: v.literal("backoff"), cause: v.string(), retryAt: v.number(), resetAt: v.optional(v.number()) }),
  /** An error interrupted a step. The next step ends the task with HALT_ERROR. */
  v.object({ kind: v.literal("faulted"), reasonCode: ReasonCode, cause: v.string() }),
  EndedState,
]);
export type TaskLifecycleState = v.InferOutput<typeof TaskLifecycleState>;

export const Manifest = v.object({
  version: v.literal(3),
  slug: v.string(),
  /** The process marker of every process that the task starts. */
  id: v.string(),
  title: v.string(),
  createdAt: v.number(),
  /** The directory in which the task was started. */
  project: v.string(),
  checkout: Checkout,
  /** The root of the worker's copy. With `inPlace`, it is the checkout. */
  workspaceRoot: v.string(),
  /** The worker's working directory: the counterpart of `project` in `workspaceRoot`. */
  workspace: v.string(),
  worktree: v.optional(Worktree),
  rubric: v.optional(v.string()),
  /** The path of the goal file in the workspace. The worker may check its checkboxes. */
  goalFile: v.optional(v.string()),
  plan: v.optional(Plan),
  /**
   * The task that must end first. `folder` is its task directory.
   * With `onItsBranch`, this task starts from its branch, and it must end DONE.
   */
  after: v.optional(v.object({ slug: v.string(), folder: v.string(), onItsBranch: v.boolean() })),
  /** The warnings of the task from whose branch this task started. */
  inherited: v.optional(v.array(v.string())),
  config: Config,
  /** The test command that `start` detected. It is in `config.criteria` unless it failed at the start. */
  detectedCriteria: v.optional(v.object({ command: v.string(), failure: v.optional(ScriptResult) })),
  /** The task was started with `--force`. */
  allowsMissingCommand: v.optional(v.boolean()),
  launch: LaunchConfig,
  /** The mailbox of the session to notify when the task ends, and whether the notification starts a turn. */
  owner: v.optional(v.object({ mailbox: v.string(), wake: v.boolean() })),
  /** The current run: the period since the start or the last resume. */
  shift: v.object({
    /** The number of the run, starting at 1. */
    n: v.number(),
    startedAt: v.number(),
    firstRound: v.number(),
    /** The total duration of the previous runs. */
    earlierMs: v.number(),
    /** The run started with the answer to a question, so the worker session that asked it continues. */
    answers: v.optional(v.boolean()),
    /** The commit to which `resume --rebase` moves the base. */
    rebaseOnto: v.optional(v.string()),
    /** The task was DONE after this many rounds, and has since been resumed only to be rebased. */
    doneRoundCount: v.optional(v.number()),
  }),
  prepared: v.optional(Preparation),
  /** What the user should know about the copies, such as a link that leads back to the checkout. */
  copyWarnings: v.optional(v.array(v.string())),
  baseline: v.optional(
    v.object({
      /** The base: the project without the task's work. A resume moves it to take in the user's changes. */
      snapshot: Snapshot,
      checkoutState: v.optional(CheckoutState),
      /** The number of files in the base that count as tests. */
      testFileCount: v.optional(v.number()),
      /** Whether the criteria reported individual tests. */
      hasTestResults: v.optional(v.boolean()),
      criteria: v.optional(ScriptResult),
      /** The first round that used the current criteria, if a resume changed them. */
      criteriaSince: v.optional(v.number()),
      metric: v.optional(v.object({ value: v.number(), noise: v.number() })),
    }),
  ),
  /** The task's current result: the end of the last round, or of the last passing round with a metric or a plan. */
  latest: v.optional(Snapshot),
  /** The edits that a run left in the workspace, if they are not in `latest` because they may yet be dropped. */
  unfinished: v.optional(Snapshot),
  /** Every file that has received conflict markers when the base moved. The gate rejects markers in these. */
  conflictedPaths: v.optional(Paths),
  /** The workspace's HEAD when the last run ended. The store has its commits. */
  workerCommit: v.optional(v.string()),
  /** The ignored paths that the worker created or changed, but that were too large to keep. */
  droppedPaths: v.optional(Paths),
  delivery: v.optional(Delivery),
  /** The paths that workers have declared as intended changes, relative to the repository root. */
  intended: Paths,
  /** The number of user notes that existed at the last resume. */
  notes: v.optional(v.number()),
  rounds: v.array(Round),
  state: TaskLifecycleState,
});
export type Manifest = v.InferOutput<typeof Manifest>;

export const RUNNING: TaskLifecycleState = { kind: "running" };

/** Whether the workspace and the baseline of the current run are ready for a worker. */
export function isPrepared({ prepared, shift }: Manifest): boolean {
  return prepared?.run === shift.n;
}

/** Returns the commit at which the task last left its branch in the user's repository. */
export function getExpectedTip({ replacedCommit, published, baseCommit }: Worktree): string {
  return replacedCommit ?? published?.commit ?? baseCommit;
}

export function hasWork({ baseline, latest }: Manifest): boolean {
  return !!baseline && !!latest && (baseline.snapshot.tree !== latest.tree || latest.ignoredTree !== undefined);
}

/** Whether the checkout has the task's latest work. */
export function isApplied({ delivery, latest }: Manifest): boolean {
  return delivery !== undefined && !delivery.pending && delivery.tree === latest?.tree;
}

export function getEndState({ state }: Manifest): EndedState | undefined {
  return state.kind === "ended" ? state : undefined;
}

export function getTaskState({ state }: Manifest): TaskState {
  if (state.kind === "ended") return state.outcome;
  return ({ waiting: "WAITING", running: "RUNNING", backoff: "BACKOFF", faulted: "RUNNING" } as const)[state.kind];
}

/** Whether the task halted with an error before its baseline was recorded, so that no worker has run. */
export function hasFailedBeforeBaseline(manifest: Manifest): boolean {
  return getEndState(manifest)?.outcome === "HALT_ERROR" && !manifest.baseline;
}

/** `roundArgument` is a round number from the command line. Throws if no completed round has that number. */
export function getCompletedRound({ slug, rounds }: Manifest, roundArgument: string): CompletedRound {
  const completedRounds = rounds.filter(isCompleted);
  const round = completedRounds.find((round) => String(round.n) === roundArgument);
  if (!round)
    throw new Error(
      `${slug} has no finished round ${roundArgument}. It has finished ${formatCount(completedRounds.length, "round")}.`,
    );
  return round;
}

export function sumTaskUsage({ rounds }: Pick<Manifest, "rounds">): Usage {
  return sumUsage(rounds.flatMap(({ usage }) => [usage.worker, usage.reviewer]));
}

/** Returns the running time of the task, excluding time spent halted or waiting for another task. */
export function getElapsedMs(manifest: Manifest, now: number): number {
  const { shift, state } = manifest;
  if (state.kind === "waiting") return shift.earlierMs;
  const endTime = getEndState(manifest)?.at ?? now;
  return shift.earlierMs + (endTime - shift.startedAt);
}
