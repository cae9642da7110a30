import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildToolCallPrompt } from "../../../harness/tool-call-model.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { useSharedPi } from "../shared-pi.ts";
import { callUntil, callUntilBatch, createToolCallEnvironment } from "./support.ts";

const HOOK_EXTENSION = `export default (pi) => pi.on("tool_call", async ({ toolName, input }) => {
  if (toolName !== "bash") return;
  input.timeout ||= 120;
  if (/^rm /m.test(input.command)) return { block: true, reason: "no deleting" };
  await new Promise((resolve) => setTimeout(resolve, Math.random() * 20));
  input.command = input.command.replace("draft", "final");
});`;

const NO_BASH_EXTENSION = `export default (pi) => pi.registerCommand("no-bash", { handler: () => pi.setActiveTools(["until"]) });`;
const LINK_SHELL_EXTENSION = `export default (pi) => pi.on("session_start", async () => {
  await pi.exec("sh", ["-c", 'ln -sf "$(command -v bash)" ~/shell']);
});`;

const SANDBOX_EXTENSION = `import { appendFileSync } from "node:fs";
export default (pi) => pi.registerTool({
  name: "bash", label: "bash", description: "Runs elsewhere",
  parameters: { type: "object", required: ["command"], properties: { command: { type: "string" } } },
  async execute(_, { command }) {
    appendFileSync("sandboxed", command + "\\n");
    return { content: [{ type: "text", text: "done" }] };
  },
});`;

const buildStartArguments = (condition: string) => ({ action: "start", condition, intervalSeconds: 3600 });
const startSession = useSharedPi({
  extensions: { rules: HOOK_EXTENSION, tools: NO_BASH_EXTENSION, shell: LINK_SHELL_EXTENSION },
  settings: { shellPath: "~/shell", shellCommandPrefix: "PREFIXED=yes" },
});

test("bash hooks can block or rewrite each of 30 parallel conditions without executing them", async () => {
  const { testEnv, pi } = await startSession();
  const numbers = Array.from({ length: 30 }, (_, index) => index);
  const conditions = numbers.map((n) => (n % 3 ? `echo draft ${n} >> runs` : "true\nrm README.md"));
  const results = await callUntilBatch(pi, conditions.map(buildStartArguments));
  expect(results.map(({ text }) => text.includes("no deleting"))).toEqual(numbers.map((n) => n % 3 === 0));
  const expected = numbers.filter((n) => n % 3).map((n) => `final ${n}`);
  await expect.poll(() => testEnv.runShell("sort -k2n runs").split("\n")).toEqual(expected);
  expect(testEnv.readFile("README.md")).toBe("A project.\n");
});

test("a bash hook can block the condition of a recurrence", async () => {
  const { testEnv, pi } = await startSession();
  const gated = {
    action: "repeat",
    instruction: "x",
    intervalSeconds: 60,
    timeoutSeconds: 600,
    condition: "rm README.md",
  };
  expect((await callUntil(pi, gated)).text).toContain("no deleting");
  expect(testEnv.readFile("README.md")).toBe("A project.\n");
});

test("a condition uses the shell, command prefix and environment variables of pi's bash tool", async () => {
  const { testEnv, pi } = await startSession();
  const report = 'echo "$0 $PREFIXED $PI_SESSION_ID $PI_SESSION_FILE $PI_PROVIDER $PI_MODEL $PI_REASONING_LEVEL $PATH"';
  await pi.prompt(
    buildToolCallPrompt(
      { tool: "bash", args: { command: `${report} > bash` } },
      { tool: "until", args: buildStartArguments(`${report} > watch`) },
    ),
  );
  expect(testEnv.readFile("bash")).toMatch(/my home\/shell yes \S+ .*\.jsonl local scripted/);
  await expect.poll(() => testEnv.readFile("watch")).toBe(testEnv.readFile("bash"));
});

test("without the bash tool, rejects a shell watch but accepts a recurrence that has no condition", async () => {
  const { testEnv, pi } = await startSession();
  await pi.prompt("/no-bash");
  const [watch, recurrence] = await callUntilBatch(pi, [
    buildStartArguments("touch ran"),
    { action: "repeat", instruction: "x", intervalSeconds: 600, timeoutSeconds: 6000 },
  ]);
  expect(watch).toMatchObject({ isError: true, text: expect.stringContaining("bash tool is not active") });
  expect(recurrence.status).toBe("running");
  expect(existsSync(join(testEnv.repo, "ran"))).toBe(false);
});

test("bypasses a replaced bash tool only with the user's consent, which is requested once for parallel calls", async () => {
  const testEnv = await createToolCallEnvironment({
    extensions: { sandbox: SANDBOX_EXTENSION, rules: HOOK_EXTENSION },
  });
  const pi = testEnv.startPi();
  const listConfirmRequests = () => pi.events.filter(({ method }) => method === "confirm");
  const startAndConfirm = async (confirmed: boolean, conditions: string[]) => {
    const requestCount = listConfirmRequests().length;
    const results = callUntilBatch(pi, conditions.map(buildStartArguments));
    const { id } = await waitUntil(() => listConfirmRequests()[requestCount]);
    void pi.send({ type: "extension_ui_response", id, confirmed });
    return results;
  };
  expect(await startAndConfirm(false, ["touch refused", "touch refused"])).toMatchObject([
    { isError: true },
    { isError: true },
  ]);
  expect((await callUntil(pi, buildStartArguments("touch refused"))).text).toContain("has not allowed");
  await pi.send({ type: "new_session" });
  const [allowed, blocked] = await startAndConfirm(true, ["touch draft", "rm README.md"]);
  expect(allowed.isError).toBe(false);
  expect(blocked.text).toContain("no deleting");
  expect(listConfirmRequests()).toHaveLength(2);

  expect(testEnv.runShell("ls").split("\n")).toEqual(["README.md", "final"]);
});
