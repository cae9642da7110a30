import { expect, test } from "vitest";
import { callTool } from "../../../harness/model.ts";
import { callBash, gateCall } from "../../../harness/task-replies.ts";
import { createTaskFixture } from "./support.ts";

test("the worker's prompt names its copy, and edit, write, bash and a job's cwd refuse the checkout", async () => {
  const callEdit = (path) => callTool("edit", { path, edits: [{ oldText: "mine", newText: "edited" }] });
  const copyFromCheckout = () => callBash(`cp '${testEnv.repo}/draft' copy`);
  const refusedCalls = [
    () => callEdit(`${testEnv.repo}/draft`),
    () => callTool("write", { path: `${testEnv.repo}/new/file`, content: "new" }),
    callTool("write", { path: "../link/draft", content: "gone" }),
    () => callTool("job_start", { command: "rm draft", cwd: testEnv.repo }),
    () => callBash(`cd '${testEnv.repo}' && git clean -fd`),
    callBash("rm ../my\\ project/draft"),
    copyFromCheckout,
  ];
  // A repeated bash command runs, so that the worker can read from the checkout.
  const acceptedCalls = [copyFromCheckout, () => callEdit(`${workspace}/copy`), () => callBash(`ls '${workspace}'`)];
  const fixture = await createTaskFixture({ worker: [[...refusedCalls, ...acceptedCalls, gateCall]] });
  const { testEnv } = fixture;
  const workspace = `${testEnv.repo}.night-watch-t`;
  testEnv.writeFile("draft", "mine");
  testEnv.runShell("ln -s 'my project' ../link");

  expect(await fixture.runTask()).toMatchObject({ state: "DONE", cautions: [] });
  for (const [role, root] of [
    ["worker", workspace],
    ["reviewer", `${workspace}--verify`],
  ]) {
    expect(fixture.getPrompts(role)[0]).toContain(
      `The project is in ${root}, a copy of the user's checkout. Use it wherever ${testEnv.repo} is named.`,
    );
  }
  const refusal = `${testEnv.repo} is the user's checkout and must not be modified. Your copy of it is ${workspace}.`;
  expect(fixture.getToolResults().map((text) => text.includes(refusal))).toEqual([
    ...refusedCalls.map(() => true),
    ...[...acceptedCalls, gateCall].map(() => false),
  ]);
  expect(testEnv.runShell("git status --porcelain -uall")).toBe("?? copy\n?? draft");
  expect([testEnv.readFile("draft"), testEnv.readFile("copy")]).toEqual(["mine", "edited"]);
});
