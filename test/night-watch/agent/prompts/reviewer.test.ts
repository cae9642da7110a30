import { expect, test } from "vitest";
import { createSimulation } from "../../simulate-task.ts";

async function buildPromptAfterWork(setupCommand, workCommand) {
  const { start } = await createSimulation({
    files: { sum: "wrong" },
    before: `${setupCommand}; git add -A; git commit -qm more`,
  });
  return (await (await start()).runRound(`echo right > sum; ${workCommand}`)).reviewer;
}

test("orders tests and source before generated files, and includes part of every large file", async () => {
  const prompt = await buildPromptAfterWork(
    "mkdir test; echo 1 | tee test/z.js > a-lock.json; echo 1 > big.js",
    "seq -f 'locked line %g' 30000 > a-lock.json; seq -f 'source line %g' 30000 > big.js; echo weaker > test/z.js",
  );
  expect(prompt.match(/(?<=^diff --git a\/)\S+/gm)).toEqual(["test/z.js", "big.js", "sum", "a-lock.json"]);
  for (const part of ["+weaker", "+right", "+locked line 1\n", "+source line 2000\n"]) expect(prompt).toContain(part);
  expect(prompt.length).toBeLessThan(63_000);
});

test("lists renamed tests as renames, starting with the one that lost lines", async () => {
  const prompt = await buildPromptAfterWork(
    'mkdir test; for n in $(seq 16); do seq -f "assert $n %g" 10 > test/$n.js; done',
    "mv test spec; head -7 spec/9.js > cut; mv cut spec/9.js",
  );
  expect(prompt).toContain(
    "agent instructions\n\n- renamed and changed test: test/9.js -> spec/9.js\n- renamed test: test/1.js -> spec/1.js",
  );
  expect([prompt.includes("deleted"), prompt.match(/^diff --git/gm).length, prompt.includes("-assert 9 10")]).toEqual([
    false,
    2,
    true,
  ]);
});

test("replaces the checkout path in the criteria with that of the reader's copy", async () => {
  const { testEnv, start } = await createSimulation();
  const { runRound, workspace } = await start("--worktree", "--criteria", `cd '${testEnv.repo}' && test -e work`);
  const { worker, reviewer } = await runRound("echo 1 > work");
  expect(worker).toContain(`cd '${workspace}' && test -e work`);
  expect(reviewer).toContain(`cd '${workspace}--verify' && test -e work`);
});
