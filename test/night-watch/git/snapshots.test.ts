import { expect, test } from "vitest";
import { Workspace } from "../../../src/night-watch/isolation/workspace.ts";
import { startSumTask } from "../isolation/support.ts";

async function createRecorder(before, flags = []) {
  const { testEnv, task, runInWorkspace } = await startSumTask({ before, criteria: "", flags });
  const manifest = task.readManifest();
  const workspace = new Workspace(task, { manifest });
  let previous = manifest.baseline.snapshot;
  const listChangesAfter = async (script) => {
    runInWorkspace(script);
    const snapshot = await workspace.takeSnapshot();
    const changes = await workspace.listChanges(previous, snapshot);
    previous = snapshot;
    return changes.map(({ kind, path }) => `${kind} ${path}`);
  };
  return { testEnv, listChangesAfter };
}

test("a snapshot records each kind of change", async () => {
  const { listChangesAfter } = await createRecorder(`
    echo 1 > a; echo y > f; mkdir d c; echo x > d/b; echo z > c/b; git init -q in; echo 1 > in/a; echo KEY=1 > .env
    git update-index --assume-unchanged README.md; git update-index --skip-worktree sum`);
  for (const [description, script, changes] of [
    ["an edit of the same size in the same second", "echo 2 > a", ["changed a"]],
    ["a touch or a commit", "touch a; git add a; git commit -qm a", []],
    ["an ignored file", "echo x > dist", []],
    ["an ignored file that is added by force", "git add -f dist", ["added dist"]],
    ["a cache that nothing ignores", "mkdir __pycache__; touch __pycache__/a.pyc", []],
    ["a mode", "chmod +x a", ["changed a"]],
    ["a file that becomes a directory", "rm f; mkdir f; echo new > f/b", ["deleted f", "added f/b"]],
    ["a directory that becomes a link", "rm -r d; ln -s c d", ["added d", "deleted d/b"]],
    ["a link in the place of an ignored directory", "ln -s c data", []],
    ["an assumed-unchanged file", "echo x > README.md", ["changed README.md"]],
    ["a skip-worktree file", "echo x > sum", ["changed sum"]],
    ["a nested repository", "echo 22 > in/a; echo x > in/b", ["changed in/a", "added in/b"]],
    ["a new repository in a new one", "git init -q o; git init -q o/o; echo o > o/o/a", ["added o/o/a"]],
    ["unusual names", "echo odd > '-鳥 \"*\n'; echo colon > ':(x)'", ['added -鳥 "*\n', "added :(x)"]],
    ["a new file", "echo junk > junk", ["added junk"]],
    ["a new file that is then ignored", "echo junk >> .git/info/exclude", ["deleted junk"]],
    ["the removal of a rule of the base", "echo node_modules > .gitignore", ["changed .gitignore"]],
    ["a rule that ignores a file of the base", "echo c >> .gitignore", ["changed .gitignore"]],
    ["a rename", "mv test.sh check.sh", ["renamed check.sh"]],
    ["a deleted repository", "rm -rf .git; echo 3 > a", expect.arrayContaining(["changed a"])],
  ]) {
    expect(await listChangesAfter(script), description).toEqual(changes);
  }
});

test("the user's repository gets no object and no ref", async () => {
  const { testEnv, listChangesAfter } = await createRecorder("echo draft > draft", ["--in-place"]);
  const describeRepository = () => testEnv.runShell("git for-each-ref; git count-objects -v; git ls-files --stage");
  const before = describeRepository();
  expect(await listChangesAfter("echo more >> draft; echo new > new")).toEqual(["changed draft", "added new"]);
  expect(describeRepository()).toBe(before);
  expect(testEnv.runShell("git cat-file --batch-all-objects --batch")).not.toContain("draft");
});

test("a file keeps the line endings and the mode that git has for it", async () => {
  const { testEnv, runRound } = await startSumTask({
    flags: ["--worktree"],
    before: `printf 'a\\r\\nb\\r\\n' > legacy; chmod +x legacy; git add .; git commit -qm legacy; echo '* text=auto' > .gitattributes
      git add .gitattributes; git commit -qm attributes; git config core.fileMode false`,
    criteria: "",
  });
  await runRound("printf 'c\\r\\n' >> legacy");
  expect(testEnv.runShell("git diff --numstat --summary main night-watch/t")).toBe("1\t0\tlegacy");
});
