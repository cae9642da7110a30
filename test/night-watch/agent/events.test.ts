import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createEventReader } from "../../../src/night-watch/agent/events.ts";
import { Transcript } from "../../../src/night-watch/agent/transcript.ts";
import { UsageTracker } from "../../../src/night-watch/agent/usage-tracker.ts";

const PROPERTY_OPTIONS = { seed: 20270102, numRuns: 500 };
const createUsage = (totalTokens) => ({ totalTokens, cost: { total: totalTokens / 100 } });
const verdict = { passed: true, notes: "n", evidence: ["e"] };
const STREAM = [
  { type: "message_update", usage: createUsage(1000) },
  {
    type: "message_end",
    message: { role: "assistant", content: [{ type: "text", text: "鳥\u2028" }], usage: createUsage(1) },
  },
  { type: "tool_execution_start", toolName: "submit_verdict", args: verdict },
  { type: "tool_execution_end", toolName: "submit_verdict", isError: true, result: { details: verdict } },
  {
    type: "tool_execution_end",
    toolName: "bash",
    isError: false,
    result: { content: "x".repeat(9000), details: verdict },
  },
  { type: "message_end", message: { role: "toolResult", usage: createUsage(2) } },
  { type: "compaction_end", result: { usage: createUsage(4) } },
  { type: "entry_appended", entry: { type: "usage", usage: createUsage(8) } },
  { type: "turn_end", message: { usage: createUsage(1000) } },
];

function parseStream(text, chunkBytes = 65_536) {
  const events = [];
  const transcript = new Transcript();
  const tracker = new UsageTracker();
  const readChunk = createEventReader((event) => {
    events.push(event);
    transcript.add(event);
    tracker.add("worker", event);
  });
  const bytes = Buffer.from(text);
  for (let offset = 0; offset < bytes.length; offset += chunkBytes)
    readChunk(bytes.subarray(offset, offset + chunkBytes));
  return { events, transcript, usage: tracker.getRoundUsage({}).worker };
}
const toJsonLines = (events) => events.map((event) => `${JSON.stringify(event)}\n`).join("");

test("counts the usage of replies, tool results and compaction once each", () => {
  expect(parseStream(toJsonLines(STREAM)).usage).toEqual({ tokens: 15, costUsd: 0.15 });
});

test("takes no verdict from a failed call or from another tool's result", () => {
  expect(parseStream(toJsonLines(STREAM)).transcript).toMatchObject({ lastReplyText: "鳥", verdict: undefined });
});

test("reduces the stream to small events that parse to the same values again", () => {
  const { events } = parseStream(toJsonLines(STREAM));
  expect(toJsonLines(events).length).toBeLessThan(3000);
  expect(parseStream(toJsonLines(events)).events).toEqual(events);
});

test("parses the same events regardless of invalid lines and chunk boundaries", async () => {
  const expectedEvents = parseStream(toJsonLines(STREAM)).events;
  const noise = fc.oneof(
    fc.string(),
    fc.json(),
    fc.nat(40).map((length) => JSON.stringify(STREAM[1]).slice(0, length)),
  );
  const property = fc.property(noise, fc.integer({ min: 7, max: 400 }), (invalidLine, chunkBytes) => {
    expect(
      parseStream(STREAM.map((event) => `${invalidLine}\n${JSON.stringify(event)}\n`).join(""), chunkBytes).events,
    ).toEqual(expectedEvents);
  });
  await fc.assert(property, { ...PROPERTY_OPTIONS, numRuns: 100 });
});

test("neither throws nor counts negative usage for any JSON value in any event field", async () => {
  const field = fc.constantFrom(...new Set(toJsonLines(STREAM).match(/(?<=")\w+(?=":)/g)));
  const property = fc.property(field, fc.jsonValue(), (name, value) => {
    const mutated = STREAM.map(
      (event) => `${JSON.stringify(event, (key, original) => (key === name ? value : original))}\n`,
    );
    expect(parseStream(mutated.join("")).usage.tokens).toBeGreaterThanOrEqual(0);
  });
  await fc.assert(property, PROPERTY_OPTIONS);
});
