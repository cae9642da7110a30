// Compares task branches with their target branches. The number of git processes does not grow with the branch count.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import * as v from "valibot";
import { ignoreErrors } from "../../util/errors.ts";
import { createDirectory } from "../../util/files.ts";
import { readRecord, writeRecord } from "../../util/records.ts";
import { getProjectKey, getStateDirectory } from "../state/discovery.ts";
import type { Manifest } from "../state/manifest.ts";
import { isCompleted } from "../state/rounds.ts";
import { getBranchName } from "./branch.ts";
import { Git } from "./client.ts";
import { type BranchCommits, mergeBranches, redirectObjects } from "./merge-commits.ts";

const MAX_CACHED_COMPARISONS = 1000;

const MergeStatus = v.picklist([
  // The target has all of the branch's changes.
  "merged",
  // The branch contains the target's tip, so a merge results in the files that the task verified.
  "mergeable",
  // The target has newer commits. git can merge the two, but the result has not been verified.
  "behind",
  "conflicting",
]);
export type MergeStatus = v.InferOutput<typeof MergeStatus>;

const Comparison = v.object({ status: MergeStatus, conflicts: v.array(v.string()) });
type Comparison = v.InferOutput<typeof Comparison>;

/** The keys are pairs of commit ids, so an entry never becomes stale. */
const Cache = v.object({ version: v.literal(1), comparisons: v.record(v.string(), Comparison) });

export interface BranchComparison extends Comparison {
  tip: string;
  /** The name of the target branch, or "HEAD". */
  target: string;
}

interface Ref {
  name: string;
  commit: string;
  tree: string;
}

interface Request extends BranchCommits {
  manifest: Manifest;
  target: Ref;
  key: string;
}

/** `manifests` are tasks of the checkout at `root`. The result omits a task whose branch is missing or has no commit. */
export async function compareBranches(root: string, manifests: Manifest[]): Promise<Map<Manifest, BranchComparison>> {
  const git = new Git(root, { GIT_NO_LAZY_FETCH: "1" });
  const requests = await listRequests(git, manifests);
  const cachePath = getStateDirectory("merge-status", `${getProjectKey(root)}.json`);
  const cache = new Map(Object.entries(ignoreErrors(() => readRecord(cachePath, Cache))?.comparisons ?? {}));
  const uncached = requests.filter(({ key }) => !cache.has(key));
  for (const [target, group] of Map.groupBy(uncached, ({ target }) => target)) {
    for (const [key, comparison] of await compareWithTarget(git, target, group)) cache.set(key, comparison);
  }
  if (uncached.length > 0) ignoreErrors(() => writeCache(cachePath, cache));

  const comparisons = new Map<Manifest, BranchComparison>();
  for (const { manifest, key, tip, target } of requests) {
    const comparison = cache.get(key);
    if (comparison) comparisons.set(manifest, { ...comparison, tip, target: target.name });
  }
  return comparisons;
}

/** Describes the branch of the task `manifest`, whose tip is `tip`. */
export function getBranchCommits({ worktree, rounds }: Manifest, tip: string): BranchCommits {
  const commits = [worktree?.baseCommit, ...rounds.filter(isCompleted).map(({ commit }) => commit)];
  return { tip, earlierCommits: commits.filter((commit) => commit !== undefined) };
}

async function listRequests(git: Git, manifests: Manifest[]): Promise<Request[]> {
  const targetNames = new Set(manifests.flatMap(({ worktree }) => worktree?.targetBranch ?? []));
  const patterns = [getBranchName(""), ...targetNames].map((name) => `refs/heads/${name}`);
  const lines = await git.run(["for-each-ref", "--format=%(refname:lstrip=2) %(objectname) %(tree)", ...patterns]);
  const refs = new Map(
    lines
      .split("\n")
      .map(parseRef)
      .map((ref) => [ref.name, ref]),
  );
  const requests: Request[] = [];
  let head: Ref | undefined;
  for (const manifest of manifests) {
    const { worktree } = manifest;
    const tip = worktree && refs.get(worktree.branch)?.commit;
    if (!worktree || !tip || tip === worktree.baseCommit) continue;
    let target = worktree.targetBranch ? refs.get(worktree.targetBranch) : undefined;
    if (!target) {
      head ??= await readHeadRef(git);
      target = head;
    }
    requests.push({ ...getBranchCommits(manifest, tip), manifest, target, key: `${target.commit} ${tip}` });
  }
  return requests;
}

async function readHeadRef(git: Git): Promise<Ref> {
  const output = await git.run(["rev-parse", "HEAD", "HEAD^{tree}", "--abbrev-ref", "HEAD"]);
  const [commit = "", tree = "", name = "HEAD"] = output.split("\n");
  return { name, commit, tree };
}

function parseRef(line: string): Ref {
  const [name = "", commit = "", tree = ""] = line.split(" ");
  return { name, commit, tree };
}

async function compareWithTarget(git: Git, target: Ref, requests: Request[]): Promise<[string, Comparison][]> {
  // A status query must not add the merged trees to the user's repository.
  const objectDirectory = mkdtempSync(join(tmpdir(), "night-watch-objects-"));
  using cleanup = new DisposableStack();
  cleanup.defer(() => rmSync(objectDirectory, { recursive: true, force: true }));
  const listDescendants = ["for-each-ref", "--format=%(objectname)", `--contains=${target.commit}`];
  const [merges, descendantList] = await Promise.all([
    redirectObjects(git, objectDirectory).then((client) => mergeBranches(client, target.commit, requests)),
    git.run([...listDescendants, `refs/heads/${getBranchName("")}`]),
  ]);
  const descendants = new Set(descendantList.split("\n"));
  return requests.map(({ key, tip }, index) => {
    const { tree, conflicts = [] } = merges[index] ?? {};
    if (!tree) return [key, { status: "conflicting", conflicts }];
    if (tree === target.tree) return [key, { status: "merged", conflicts }];
    return [key, { status: descendants.has(tip) ? "mergeable" : "behind", conflicts }];
  });
}

function writeCache(path: string, cache: Map<string, Comparison>): void {
  createDirectory(dirname(path));
  writeRecord(path, { version: 1, comparisons: Object.fromEntries([...cache].slice(-MAX_CACHED_COMPARISONS)) });
}
