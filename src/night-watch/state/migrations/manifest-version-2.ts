// A version 2 task worked either in the checkout itself, which is now `inPlace`, or in a linked git worktree.

import * as v from "valibot";
import { formatPathList } from "../../../text/format.ts";

const MAX_LISTED_PATHS = 8;
const Paths = v.optional(v.array(v.string()), []);
const Repository = v.object({ root: v.string(), gitDir: v.string() });
const Snapshot = v.object({ tree: v.string() });

const Round = v.looseObject({
  state: v.string(),
  end: v.optional(Snapshot),
  commit: v.optional(v.string()),
  offBranch: Paths,
  reservations: v.optional(
    v.object({ changedChecks: Paths, outside: Paths, unproven: v.optional(v.string()), flaky: v.boolean() }),
  ),
});

const Losses = v.object({
  discarded: Paths,
  damaged: Paths,
  quoting: Paths,
  committed: Paths,
  unignored: Paths,
  orphaned: Paths,
  left: v.optional(v.object({ commit: v.string(), dropped: v.boolean() })),
});

const ManifestVersion2 = v.looseObject({
  version: v.literal(2),
  slug: v.string(),
  repository: Repository,
  worktree: v.optional(v.object({ branch: v.string(), baseCommit: v.string(), source: Repository })),
  config: v.looseObject({}),
  baseline: v.optional(v.looseObject({ snapshot: Snapshot })),
  latest: v.optional(Snapshot),
  intended: Paths,
  rounds: v.array(Round),
  state: v.looseObject({
    kind: v.string(),
    at: v.optional(v.number()),
    snapshot: v.optional(Snapshot),
    losses: v.optional(Losses),
  }),
});
type ManifestVersion2 = v.InferOutput<typeof ManifestVersion2>;

/** Converts a version 2 manifest to version 3. Returns any other value unchanged. */
export function migrateVersion2(value: unknown): unknown {
  const { success, output: manifest } = v.safeParse(ManifestVersion2, value);
  if (!success) return value;
  const { slug, repository, worktree, config, baseline, latest, intended, rounds, state } = manifest;
  const { root, gitDir } = worktree?.source ?? repository;
  // A project outside git had the task's own store as its git directory.
  const isOutsideGit = gitDir.endsWith(`/${slug}/git`);
  return {
    ...manifest,
    version: 3,
    checkout: { root, gitDir: isOutsideGit ? undefined : gitDir },
    workspaceRoot: repository.root,
    config: worktree ? config : { ...config, inPlace: true, proof: false },
    rounds: rounds.map((round) => ({ ...round, warnings: listRoundWarnings(round, intended) })),
    state: {
      ...state,
      warnings: listLossWarnings(state.losses),
      unreachableCommits: listUnreachableCommits(state.losses),
    },
    ...(baseline && latest && migrateWork(manifest, baseline.snapshot.tree, latest.tree)),
  };
}

function migrateWork({ worktree, rounds, state }: ManifestVersion2, base: string, latest: string): object {
  const storedTree = state.kind === "ended" ? (state.snapshot?.tree ?? latest) : undefined;
  const prepared = { run: 0, tree: base, commit: worktree?.baseCommit, storedTree };
  if (!worktree) {
    const writes = [{ id: "in-place", before: base, after: latest }];
    return { prepared, delivery: { tree: latest, writes, appliedAt: state.at } };
  }
  const committed = rounds.findLast(({ commit }) => commit);
  const published = { commit: committed?.commit ?? worktree.baseCommit, tree: committed?.end?.tree ?? base };
  return { prepared, worktree: { ...worktree, published } };
}

function formatWarning(text: string, paths: string[]): string[] {
  return paths.length > 0 ? [`${text}: ${formatPathList(paths, MAX_LISTED_PATHS)}.`] : [];
}

function listRoundWarnings(round: v.InferOutput<typeof Round>, intended: string[]): string[] | undefined {
  const { reservations, offBranch, state } = round;
  if (state === "PENDING" || state === "RUNNING") return undefined;
  const { changedChecks = [], outside = [], unproven, flaky } = reservations ?? {};
  return [
    ...formatWarning("The worker declared exceptions to the checks", intended),
    ...(unproven ? [`The work is not verified on a copy: ${unproven}.`] : []),
    ...formatWarning("Changed outside the diff, and perhaps needed", state === "PASS" ? outside : []),
    ...formatWarning("The checks have changed", changedChecks),
    ...formatWarning("Only in the worktree, not on its branch", offBranch),
    ...(flaky ? ["The criteria are flaky: they have both passed and failed on the same files."] : []),
  ];
}

function listLossWarnings(losses: v.InferOutput<typeof Losses> | undefined): string[] {
  if (!losses) return [];
  return [
    ...formatWarning("Work that was in no commit was discarded, and undo restores it", losses.discarded),
    ...formatWarning("Ignored files were deleted or overwritten", losses.damaged),
    ...formatWarning("A value from a private file was written to", losses.quoting),
    ...formatWarning("Private files or their secrets are staged or committed", losses.committed),
    ...formatWarning("git no longer ignores private files", losses.unignored),
    ...formatWarning("These branches, tags or stashes were dropped", losses.orphaned),
    ...(losses.left ? [`HEAD left ${losses.left.commit}, where it was at the start.`] : []),
  ];
}

function listUnreachableCommits(losses: v.InferOutput<typeof Losses> | undefined): string[] {
  return [...(losses?.orphaned ?? []), ...(losses?.left?.dropped ? [losses.left.commit] : [])];
}
