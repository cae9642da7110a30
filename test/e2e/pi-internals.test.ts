// Each test checks one undocumented behaviour of pi. If one fails, fix the code that its title names.
// `onDispose` needs an SDK host, so delivery/hosts.test.ts covers it.
import { beforeAll, expect, test } from "vitest";
import { callTool } from "../../harness/model.ts";
import { collectResult, TestEnvironment } from "../../harness/test-environment.ts";
import { waitUntil } from "../../harness/wait.ts";

/** An extension that runs without this package and records pi's behaviour in observed.json. */
const PROBE_EXTENSION = `import { realpathSync, writeFileSync } from "node:fs";
import { Writable } from "node:stream";
import { createBashToolDefinition, getPackageDir, parseArgs } from "@earendil-works/pi-coding-agent";
export default (pi) => {
  const observed = { events: [] };
  pi.registerFlag("switch", { type: "boolean" });
  observed.flagValue = parseArgs(process.argv.slice(2)).unknownFlags.get("switch");
  observed.isOwnScript = realpathSync(process.argv[1]).startsWith(getPackageDir());
  process.stdin.unshift("prepended input");
  process.stdout.write("by stdout.write");
  Writable.prototype.write.call(process.stdout, "by the prototype", "utf8");
  for (const name of ["session_start", "resources_discover", "input"]) pi.on(name, () => void observed.events.push(name));
  pi.on("tool_call", ({ toolName, input }) => void (toolName === "bash" && (observed.hookCommand = input.command)));
  pi.registerTool({
    name: "probe", label: "", description: "", parameters: { type: "object" },
    async execute(id, _input, _signal, _update, ctx) {
      const bash = ctx.tools.find(({ name }) => name === "bash");
      const [args, { signal }] = [{ command: "# placeholder" }, new AbortController()];
      bash.prepareArguments = (given) => (given === args ? { command: "# real" } : given);
      bash.execute = async (nestedId, { command }, given) => {
        observed.nestedId = nestedId.replace(id, "<caller>");
        observed.intercepted = { command, hasOurSignal: given === signal };
        return { content: [] };
      };
      await ctx.executeTool("bash", args, { signal });
      observed.errorMessages = await Promise.all(["aborted", "timeout:5"].map((message) => {
        const operations = { exec: () => Promise.reject(new Error(message)) };
        const tool = createBashToolDefinition(ctx.cwd, { operations });
        return tool.execute("id", { command: ":" }, undefined, undefined, ctx).catch((error) => error.message);
      }));
      return { content: [{ type: "text", text: "observed" }] };
    },
  });
  pi.on("agent_before_settle", () => new Promise((resolve) => {
    const keepAliveTimer = setInterval(() => {}, 1000);
    process.once("SIGTERM", () => resolve(clearInterval(keepAliveTimer), writeFileSync("terminated", "received")));
    writeFileSync("observed.json", JSON.stringify(observed));
  }));
};`;

let observed;
beforeAll(async () => {
  const script = ({ step }) => (step === 0 ? callTool("probe") : undefined);
  const testEnv = await TestEnvironment.create({
    script,
    packages: [],
    extensions: { PROBE_EXTENSION },
    files: { "observed.json": "" },
  });
  const pi = testEnv.spawn("pi", ["-p", "--switch", "a prompt"]);
  const result = collectResult(pi);
  pi.stdin.end();
  await waitUntil(() => testEnv.readFile("observed.json") || pi.exitCode !== null);
  pi.kill("SIGTERM");
  const exitResult = { ...(await result), terminated: testEnv.runShell("cat terminated || true") };
  observed = {
    ...JSON.parse(testEnv.readFile("observed.json") || "{}"),
    ...exitResult,
    prompt: testEnv.model.requests[0]?.last.text,
  };
  return () => testEnv.close();
});

test("bash-tool.ts: a call executes the same object that ctx.tools lists, with the caller's signal", () => {
  expect(observed.intercepted).toEqual({ command: "# real", hasOurSignal: true });
});

test("bash-tool.ts: prepareArguments receives the caller's own object, before any hook", () => {
  expect(observed.hookCommand).toBe("# real");
});

test("call-ids.ts: a call that a tool makes has its caller's id, a slash and a number", () => {
  expect(observed.nestedId).toBe("<caller>/1");
});

test("BASH_ERRORS: pi's bash formats these errors of its operations", () => {
  expect(observed.errorMessages).toEqual(["Command aborted", "Command timed out after 5 seconds"]);
});

test("restore-prompt-argument.ts: even a boolean flag takes the next word as its value", () => {
  expect(observed.flagValue).toBe("a prompt");
});

test("restore-prompt-argument.ts: piped input is read only once extensions have loaded", () => {
  expect(observed.prompt).toBe("prepended input");
});

test("writeToStdout: in a print run, only the stream's prototype reaches stdout", () => {
  expect(observed.stderr).toContain("by stdout.write");
  expect(observed.stdout).toMatch(/^by the prototype/);
});

test("runWithTerminationSignal: a handler that waits before settling receives SIGTERM, and pi then exits", () => {
  expect([observed.terminated, observed.code]).toEqual(["received", 143]);
});

test("prioritizeUserPrompts: resources_discover is the last event before the first prompt", () => {
  expect(observed.events).toEqual(["session_start", "resources_discover", "input"]);
});

test("getCurrentPiCommand: the process's script is inside pi's package", () => {
  expect(observed.isOwnScript).toBe(true);
});
