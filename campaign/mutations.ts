// Builds a temporary copy of the package with one safeguard removed, to verify that the campaign detects the defect.
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../harness/test-environment.ts";

/** `file` is relative to src/, and must contain `search` exactly once. */
type Edit = [file: string, search: string, replacement: string];

export const MUTATIONS: Record<string, Edit[]> = {
  // Passes wakes to pi's queue during a run, and acknowledges them without confirming delivery.
  dispatcher: [
    ["wake/dispatcher.ts", "if (!this.#isRunActive && this.#host.canStartTurn()) this.#deliver();", "this.#deliver();"],
    ["wake/delivery-tracker.ts", "this.#states.set(id, { kind: method });", 'this.#acknowledge([id], "acknowledged");'],
  ],
  // Records delivered wakes in memory only, so that a restart of pi loses the record.
  acknowledgement: [
    ["wake/delivery-tracker.ts", "() => withdrawWake(this.#directory, id)", "() => {}"],
    [
      "extension/delivery/recorded-wakes.ts",
      "let readCount = 0;",
      "let readCount = ctx.sessionManager.getEntries().length;",
    ],
  ],
  // Acquires a lock that another process holds.
  lock: [["process/lock.ts", "if (readHolder(directory, latest)) return undefined;", ""]],
  // Keeps a passing verdict valid after the files change.
  verdict: [["night-watch/supervisor/verdicts.ts", "!isSameSnapshot(verdict.snapshot, target.snapshot)", "false"]],
  // Leaves the files that earlier criteria runs and reviewers wrote in the verification copy.
  reset: [
    [
      "night-watch/isolation/verification-copy.ts",
      "await restoreDirectory({ template, target: this.root, timestampFile, sourceFiles });",
      "",
    ],
  ],
  // Overwrites the checkout's version of each file with the work's version.
  merge: [["night-watch/isolation/apply.ts", "{ base, ours: before, theirs,", "{ base: before, ours: before, theirs,"]],
  // Does not search the work's added lines for secret values.
  secret: [["night-watch/verify/scan-work.ts", "secrets.findSecrets(line)", "[]"]],
  // Does not run the original tests on the work.
  regression: [["night-watch/verify/decide.ts", "!runs.regression && changes.some(isTestChange)", "false"]],
  // Treats a dead lock holder as alive.
  recovery: [["process/lock.ts", ' && checkLiveness(lockFile.output.owner) !== "dead"', ""]],
  // Does not find orphan processes by their environment marker.
  "process-cleanup": [["process/environment-markers.ts", 'markers.split(":").includes(marker)', "false"]],
};

/** Returns the mutated source files without writing them. Throws if an edit does not match the source. */
export function applyMutation(name: string): [path: string, source: string][] {
  const edits = MUTATIONS[name];
  if (!edits) throw new Error(`--break must be one of ${Object.keys(MUTATIONS).join(", ")}, but received "${name}".`);
  return edits.map(([file, search, replacement]) => {
    const path = join("src", file);
    const source = readFileSync(join(PACKAGE_ROOT, path), "utf8");
    const matchCount = source.split(search).length - 1;
    if (matchCount !== 1) {
      throw new Error(`Expected 1 match of "${search}" in ${path}, found ${matchCount}. Update campaign/mutations.ts.`);
    }
    return [path, source.replace(search, replacement)];
  });
}

/** Builds the package in `outputDirectory`, so that rebuilding the checkout does not affect a running campaign. */
export function buildPackageCopy(outputDirectory: string, mutationName?: string): void {
  for (const name of ["src", "scripts", "package.json"]) {
    cpSync(join(PACKAGE_ROOT, name), join(outputDirectory, name), { recursive: true });
  }
  const mutatedFiles = mutationName ? applyMutation(mutationName) : [];
  for (const [path, source] of mutatedFiles) writeFileSync(join(outputDirectory, path), source);
  symlinkSync(join(PACKAGE_ROOT, "node_modules"), join(outputDirectory, "node_modules"));
  execFileSync(process.execPath, ["scripts/build.js"], { cwd: outputDirectory, stdio: "inherit" });
}
