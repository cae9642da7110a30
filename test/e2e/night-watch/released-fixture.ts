// Each fixture is the file tree that a release wrote for one task: the state directory, the project with its `.git`,
// and any worktree. It is stored as one JSON line per entry, because git cannot track a nested `.git` directory.
// `v1` comes from commit 93c1d37, `v2` from commit 52d6e7e and `v3` from commit e10e6fd. Hook samples and pi's session
// files are omitted. `v3` also omits the prompts and the mirror's `rounds`, and its boot and machine ids are zeros.
import { chmodSync, mkdirSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";

const FIXTURES_DIRECTORY = join(import.meta.dirname, "../../fixtures/night-watch");

/** Returns the value of each `{{PLACEHOLDER}}` in a fixture, for the test environment `testEnv`. */
function getPlaceholderValues(testEnv) {
  return {
    ROOT: testEnv.root,
    // The name that the releases gave the project's state directory. It must not follow changes in src/.
    PROJECT_KEY: `my-project-${crc32(testEnv.repo).toString(16)}`,
    HOST: hostname(),
    NODE: process.execPath,
    PI: testEnv.runShell("command -v pi"),
    BWRAP: testEnv.runShell("command -v bwrap || echo bwrap"),
    PATH: testEnv.env.PATH,
  };
}

function writeEntry(path, { symlink, directory, text, base64, mode, mtimeMs }) {
  mkdirSync(directory ? path : dirname(path), { recursive: true });
  if (symlink) return symlinkSync(symlink, path);
  if (!directory) {
    writeFileSync(path, text ?? Buffer.from(base64, "base64"));
    // The releases stored modification times to detect changes to ignored files.
    utimesSync(path, mtimeMs / 1000, mtimeMs / 1000);
  }
  chmodSync(path, mode);
}

/** Replaces the project of `testEnv` with the fixture `name`, such as "v2/done-worktree". The task's slug is `t`. */
export function restoreFixture(testEnv, name) {
  const values = getPlaceholderValues(testEnv);
  const expandPlaceholders = (_key, value) =>
    typeof value === "string" ? value.replace(/\{\{(\w+)\}\}/g, (_match, placeholder) => values[placeholder]) : value;
  const lines = readFileSync(join(FIXTURES_DIRECTORY, `${name}.jsonl`), "utf8")
    .trimEnd()
    .split("\n");
  rmSync(testEnv.repo, { recursive: true });
  for (const line of lines) {
    const entry = JSON.parse(line, expandPlaceholders);
    writeEntry(join(testEnv.root, entry.path), entry);
  }
}
