import { afterAll } from "vitest";
import type { Script } from "../../harness/model.ts";
import type { RpcPi } from "../../harness/rpc.ts";
import { TestEnvironment, type TestEnvironmentOptions } from "../../harness/test-environment.ts";
import { replyWithToolCalls } from "../../harness/tool-call-model.ts";
import { waitUntil } from "../../harness/wait.ts";
import { signalIfAlive } from "../../src/process/identity.ts";

/**
 * Shares one pi process among the tests of a file, because starting pi takes longer than most tests. The returned
 * function starts a new session that uses `script`, after resetting the project, processes, events and model requests.
 */
export function useSharedPi(options: TestEnvironmentOptions = {}) {
  let testEnv: TestEnvironment;
  let pi: RpcPi;
  let currentScript: Script;
  afterAll(() => testEnv?.close());
  return async (script: Script = replyWithToolCalls) => {
    if (testEnv) {
      await pi.send({ type: "new_session" });
      await waitUntil(async () => {
        const orphans = (await testEnv.listProcesses()).filter(({ pid }) => pid !== pi.pid);
        for (const orphan of orphans) signalIfAlive(orphan, "SIGKILL");
        return orphans.length === 0;
      });
      testEnv.runShell(`git clean -fdq; cd "${testEnv.agentDir}"; rm -rf nightjar.json pi-until`);
      pi.events.length = 0;
      testEnv.model.requests.length = 0;
    } else {
      testEnv = await TestEnvironment.create({ ...options, script: (request) => currentScript(request) });
      pi = testEnv.startPi();
    }
    currentScript = script;
    return { testEnv, pi };
  };
}
