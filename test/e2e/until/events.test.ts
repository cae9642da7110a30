import { expect, test } from "vitest";
import { buildToolCallPrompt } from "../../../harness/tool-call-model.ts";
import { waitUntil } from "../../../harness/wait.ts";
import {
  BLOCKING_BASH_CALL,
  callUntil,
  createToolCallEnvironment,
  listCustomMessages,
  runSlashCommand,
} from "./support.ts";

const CLIENT_EXTENSION = `import { appendFileSync } from "node:fs";
export default (pi) => {
  const offer = (change) => {
    let accepted = false;
    const request = { version: 1, source: "bell", id: "a", customType: "bell", content: "ring a", details: { n: 1 } };
    pi.events.emit("pi-until:follow-up", { ...request, accept: () => { accepted = true; }, ...change });
    return accepted;
  };
  pi.events.on("pi-until:watches", (watches) => appendFileSync("lists", JSON.stringify(watches) + "\\n"));
  pi.registerCommand("offer", { handler: (json, ctx) => ctx.ui.notify(JSON.parse(json).map(offer).join()) });
  const edge = (name) => appendFileSync("edges", name + " " + offer({ id: name }) + "\\n");
  pi.on("session_start", () => {
    // A user's extensions load, and so start, before packages.
    edge("before start");
    pi.events.on("pi-until:watches", (watches) => globalThis.quitting && edge("during shutdown"));
  });
  pi.on("session_shutdown", () => { globalThis.quitting = true; });
};`;

const BUSY_FILE_WATCH = { action: "start", condition: "test -f busy", paths: ["busy"] };

/**
 * Starts pi with the client extension. `readWatchLists` returns the `pi-until:watches` payloads that it has received.
 */
async function startWithClientExtension() {
  const testEnv = await createToolCallEnvironment({ extensions: { client: CLIENT_EXTENSION } });
  const pi = testEnv.startPi();
  const readWatchLists = () =>
    testEnv
      .readFile("lists")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return { testEnv, pi, lists: readWatchLists };
}

test("another extension receives the list of running watches when it changes", async () => {
  const { pi, lists: readWatchLists } = await startWithClientExtension();
  const { id, startedAt } = await callUntil(pi, BUSY_FILE_WATCH);
  await expect
    .poll(() => readWatchLists().at(-1))
    .toEqual([
      {
        ...{ id, label: "condition", kind: "until", status: "running", phase: "sleeping", wake: "agent" },
        ...{ attempts: 1, deliveries: 0, missedTicks: 0, intervalMs: 30_000 },
        ...{ startedAt: Date.parse(startedAt), nextDueAt: expect.any(Number) },
      },
    ]);
  expect(readWatchLists()[0]).toMatchObject([{ id, phase: "checking", attempts: 0 }]);
  await callUntil(pi, { action: "list" });
  expect(readWatchLists()).toHaveLength(2);
});

test("another extension can queue follow-ups with the watch wakes", async () => {
  const { testEnv, pi, lists: readWatchLists } = await startWithClientExtension();
  await callUntil(pi, BUSY_FILE_WATCH);
  await pi.send({ type: "prompt", message: buildToolCallPrompt(BLOCKING_BASH_CALL) });
  await waitUntil(() => readWatchLists().at(-1).length === 0);
  const offers = [
    {},
    { content: "duplicate" },
    { source: "other", content: "ring b" },
    { version: 2 },
    { id: "" },
    { content: 7 },
  ];
  expect(await runSlashCommand(pi, `/offer ${JSON.stringify(offers)}`)).toBe("true,true,true,false,false,false");
  const startIndex = testEnv.model.requests.length;
  const listTurnTexts = () => testEnv.model.requests.slice(startIndex).map(({ last }) => last.text.trim());
  testEnv.writeFile("release", "");
  await expect.poll(listTurnTexts).toEqual(["released", expect.stringContaining("succeeded"), "ring a", "ring b"]);
  expect((await listCustomMessages(pi))[1]).toMatchObject({
    customType: "bell",
    details: { followUpId: expect.any(String), receipt: { n: 1 } },
  });

  expect(await runSlashCommand(pi, '/offer [{ "content": "ring a again" }]')).toBe("true");
  await waitUntil(() => listTurnTexts().at(-1) === "ring a again");
});

test("rejects a follow-up that is requested before session start or during shutdown", async () => {
  const { testEnv, pi } = await startWithClientExtension();
  await runSlashCommand(pi, "/until false");
  await pi.quit();
  expect(testEnv.readFile("edges")).toBe("before start false\nduring shutdown false\n");
});
