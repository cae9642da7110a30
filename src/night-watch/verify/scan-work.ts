// Reads the lines that the work adds, for the rules that need no run of the criteria.

import { forEachAddedLine } from "../git/diff.ts";
import { PathRewriter } from "../isolation/rewrite-paths.ts";
import type { VerificationContext } from "./context.ts";
import { isEarlyExit, isSuppression, isTopLevelExit } from "./suspicious-lines.ts";

const CONFLICT_MARKER = /^(<{7}|>{7}) /;

/** For each kind of line, the files to which the work adds one. */
export interface WorkScan {
  secrets: string[];
  workspacePaths: string[];
  conflictMarkers: string[];
  suppressions: string[];
  earlyExits: string[];
  /** The exits that run whenever their file is loaded. */
  topLevelExits: string[];
}

export async function scanWork(
  { store, workspace, secrets }: VerificationContext,
  base: string,
  tree: string,
): Promise<WorkScan> {
  const { checkout, config, conflictedPaths } = store.manifest;
  const { git } = workspace.store;
  const toCheckout = new PathRewriter(workspace.root, checkout.root);
  const namesWorkspace = (line: string): boolean => !config.inPlace && toCheckout.rewriteText(line) !== line;
  const found: Record<keyof WorkScan, Set<string>> = {
    secrets: new Set(),
    workspacePaths: new Set(),
    conflictMarkers: new Set(),
    suppressions: new Set(),
    earlyExits: new Set(),
    topLevelExits: new Set(),
  };
  const secretsByPath = new Map<string, Set<string>>();
  await forEachAddedLine(git, ["diff-tree", "-r", base, tree], (path, line) => {
    for (const value of secrets.findSecrets(line)) secretsByPath.getOrInsert(path, new Set()).add(value);
    if (namesWorkspace(line)) found.workspacePaths.add(path);
    if (CONFLICT_MARKER.test(line) && conflictedPaths?.includes(path)) found.conflictMarkers.add(path);
    if (isSuppression(path, line)) found.suppressions.add(path);
    if (isEarlyExit(path, line)) found.earlyExits.add(path);
    if (isTopLevelExit(path, line)) found.topLevelExits.add(path);
  });
  // A secret that was in the same file at the start, such as an untracked .env, has not been exposed.
  for (const [path, values] of secretsByPath) {
    const original = (await git.tryRun(["cat-file", "blob", `${base}:${path}`])) ?? "";
    if (values.values().some((value) => !original.includes(value))) found.secrets.add(path);
  }
  return {
    secrets: [...found.secrets],
    workspacePaths: [...found.workspacePaths],
    conflictMarkers: [...found.conflictMarkers],
    suppressions: [...found.suppressions],
    earlyExits: [...found.earlyExits],
    topLevelExits: [...found.topLevelExits],
  };
}
