import { join } from "node:path";
import { expect, test } from "vitest";
import { PACKAGE_ROOT } from "../../../harness/test-environment.ts";
import { ask, createToolCallEnvironment } from "../until/support.ts";

const buildUntilPrompt = (args: object) => JSON.stringify(ask({ tool: "until", args }));
const WATCH = { action: "start", condition: "test -f done", paths: ["done"] };

/** An SDK host that records its observations in observed.json, and must then exit without `process.exit`. */
const HOST = `
import { writeFileSync } from "node:fs";
import { createAgentSession, SessionManager } from "${join(PACKAGE_ROOT, "node_modules/@earendil-works/pi-coding-agent/dist/index.js")}";

const providers = new Set();
globalThis[Symbol.for("@agegr/pi-web/session-liveness/v1")] = {
  version: 1,
  register: (provider) => providers.add(provider) && (() => providers.delete(provider)),
};
const listActiveStates = () => [...providers].map((provider) => provider.isActive());
const openSession = async (bindings, sessionManager) => {
  const { session } = await createAgentSession({ sessionManager });
  if (bindings) await session.bindExtensions(bindings);
  return session;
};
const promptForToolResult = async (session, prompt) => {
  await session.prompt(prompt);
  return session.messages.findLast(({ role }) => role === "toolResult").content[0].text;
};
const waitUntilSettled = (session) => new Promise((resolve) => session.subscribe(({ type }) => type === "agent_settled" && resolve()));
const observed = {};

const unbound = await openSession();
observed.job = await promptForToolResult(unbound, ${JSON.stringify(ask({ tool: "job_start", args: { command: "echo hello" } }))});
observed.unbound = await promptForToolResult(unbound, ${buildUntilPrompt(WATCH)});
unbound.dispose();

const modeless = await openSession({});
observed.modeless = await promptForToolResult(modeless, ${buildUntilPrompt(WATCH)});
modeless.dispose();

const bound = await openSession({ mode: "rpc" });
observed.idle = listActiveStates();
await promptForToolResult(bound, ${buildUntilPrompt(WATCH)});
observed.waiting = listActiveStates();
writeFileSync("done", "");
await waitUntilSettled(bound);
observed.woken = bound.messages.at(-2).content;
await promptForToolResult(bound, ${buildUntilPrompt({ action: "start", label: "later", timeoutSeconds: 3600 })});
observed.reminding = listActiveStates();
bound.dispose();
observed.disposed = listActiveStates();

const reopenedSession = await openSession({ mode: "rpc" }, SessionManager.open(bound.sessionFile));
observed.reopened = await promptForToolResult(reopenedSession, ${buildUntilPrompt({ action: "list" })});
observed.paused = listActiveStates();
await reopenedSession.prompt("/until-resume");
observed.resumed = listActiveStates();
reopenedSession.dispose();
writeFileSync("observed.json", JSON.stringify(observed));
`;

test("an SDK host can run watches only after binding a mode, and can dispose of a session", async () => {
  const testEnv = await createToolCallEnvironment({ files: { "host.mjs": HOST } });
  expect(await testEnv.run(process.execPath, ["host.mjs"])).toMatchObject({ code: 0, stderr: "" });
  const advice = expect.stringContaining('must call session.bindExtensions({ mode: "rpc" })');
  expect(JSON.parse(testEnv.readFile("observed.json"))).toEqual({
    job: expect.stringContaining("hello"),
    unbound: advice,
    modeless: advice,
    idle: [false],
    waiting: [true],
    woken: expect.stringContaining("succeeded"),
    reminding: [true],
    disposed: [],
    reopened: expect.stringContaining('"later": paused'),
    paused: [false],
    resumed: [true],
  });
});
