// Runs the `notify` recipes that it reads from the manual.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { PACKAGE_ROOT } from "../../../harness/test-environment.ts";
import { readTaskView } from "../../../src/night-watch/report/task-view.ts";
import { runNotifyCommand } from "../../../src/night-watch/supervisor/notify.ts";
import { createSimulation } from "../simulate-task.ts";

const MANUAL = readFileSync(`${PACKAGE_ROOT}/docs/night-watch.md`, "utf8");
/** Text with characters that are special to a shell, JSON, AppleScript, curl and Slack. */
const SPECIAL_CHARACTERS = `$(touch "$TEST_ROOT/ran") \`touch ../ran\` '; " & (do shell script "x") \\n @goal.md %s <!channel> é 🌙`;

function readRecipe(title) {
  const lines = MANUAL.split("\n");
  return JSON.parse(lines[lines.indexOf(`// ${title}`) + 1]).notify;
}

/** Runs `command` for a task whose end reason is SPECIAL_CHARACTERS, and returns the test environment. */
async function runForEndedTask(command) {
  const { testEnv, start } = await createSimulation({ config: { maxRounds: 1 } });
  const { task, runRound } = await start("--in-place");
  await runRound(":", { skipsGate: true });
  vi.stubEnv("PATH", `${testEnv.root}/bin:${testEnv.env.PATH}`);
  vi.stubEnv("TEST_ROOT", testEnv.root);
  for (const program of ["notify-send", "osascript"]) {
    testEnv.writeFile(`../bin/${program}`, `#!/bin/sh\nprintf '%s\\n' ${program} "$@" > "$TEST_ROOT/called"\n`);
  }
  testEnv.runShell("chmod +x ../bin/*");
  testEnv.writeFile(`${testEnv.agentDir}/nightjar.json`, { notify: command });
  const view = readTaskView(task);
  expect(await runNotifyCommand({ ...view, end: { ...view.end, reason: SPECIAL_CHARACTERS } })).toBeUndefined();
  expect(testEnv.runShell("find .. -name ran")).toBe("");
  return testEnv;
}

/** Returns the request that the recipe sends, with its URL replaced by that of a loopback server. */
async function captureRequest(title) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ method: request.method, type: request.headers["content-type"], body: await text(request) });
    response.end("ok");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  await runForEndedTask(
    readRecipe(title).replace(/https?:\/\/\S+/g, `--noproxy '*' http://127.0.0.1:${server.address().port}/`),
  );
  expect(requests).toMatchObject([{ method: "POST" }]);
  return requests[0];
}

async function captureArguments(title) {
  return (await runForEndedTask(readRecipe(title))).readFile("../called").trimEnd().split("\n");
}

const stripStatusPrefix = (message) => message.replace(/^t ended HALT_BUDGET after 1 round \(.*?\)\. /, "");

test("ntfy receives the message unchanged", async () => {
  expect(stripStatusPrefix((await captureRequest("ntfy")).body)).toBe(SPECIAL_CHARACTERS);
});

test("Slack receives JSON with mentions escaped", async () => {
  const { type, body } = await captureRequest("A Slack webhook");
  expect(type).toBe("application/json");
  expect(stripStatusPrefix(JSON.parse(body).text)).toBe(
    SPECIAL_CHARACTERS.replace(" & ", " &amp; ").replace("<!", "&lt;!"),
  );
});

test("notify-send receives the message as one argument, after the end of its options", async () => {
  expect((await captureArguments("A Linux desktop")).map(stripStatusPrefix)).toEqual([
    "notify-send",
    "--",
    "Night watch",
    SPECIAL_CHARACTERS,
  ]);
});

test("osascript receives the message as an argument, and never in its script", async () => {
  const [program, ...args] = await captureArguments("A Mac");
  expect([program, stripStatusPrefix(args.pop())]).toEqual(["osascript", SPECIAL_CHARACTERS]);
  expect(args.join(" ")).toMatch(/^-e on run argv -e display notification \(item 1 of argv\) [\w" ]+ -e end run$/);
});
