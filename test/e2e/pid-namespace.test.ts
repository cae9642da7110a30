import { expect, test } from "vitest";
import { getBinPath } from "../../harness/test-environment.ts";
import { waitUntil } from "../../harness/wait.ts";
import { canUnshare, UNSHARE_ARGS } from "../process/support.ts";
import { createTaskFixture, neverReply } from "./night-watch/support.ts";

test.runIf(canUnshare)("advance rejects a task in another PID namespace, and resume takes it over", async () => {
  const fixture = await createTaskFixture({ worker: [[neverReply]] });
  const script = '"$0" "$1" start --slug t "The goal." && exec sleep 300';
  const args = [...UNSHARE_ARGS, "sh", "-c", script, process.execPath, getBinPath("night-watch")];
  const namespace = fixture.testEnv.spawn("unshare", args);
  await waitUntil(() => fixture.getRequests("worker").length > 0);
  const listSupervisors = async () => (await fixture.listCommands()).filter((line) => line.includes("-keeper"));

  const result = await fixture.runCli("advance", "t");
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining("t belongs to another PID namespace") });
  expect(await listSupervisors()).toHaveLength(1);

  namespace.kill("SIGKILL");
  await expect.poll(listSupervisors).toEqual([]);
  await fixture.runCliOk("resume", "t");
  await waitUntil(() => fixture.getRequests("worker").length > 1);
  expect(await listSupervisors()).toHaveLength(1);
});
