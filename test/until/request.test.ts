import { homedir } from "node:os";
import { expect, test } from "vitest";
import type { UntilArguments } from "../../src/until/request.ts";
import { parsePlan } from "./support.ts";

const START = { action: "start", condition: "true" } as const;
const REPEAT = { action: "repeat", instruction: "Look.", intervalSeconds: 60, timeoutSeconds: 600 } as const;

test("applies defaults to omitted and blank parameters", () => {
  const blanks = { id: "", label: " ", intervalSeconds: 0, paths: [""], contextRefs: [{ label: "", target: "" }] };
  expect(parsePlan({ ...START, ...blanks, immediate: false })).toEqual({
    definition: {
      ...{ kind: "until", label: "condition", intervalMs: 30_000, wake: "agent", paths: [] },
      condition: { command: "true", cwd: "/", timeoutMs: 30_000 },
    },
    firstDue: { inMs: 0 },
  });
});

test("does not derive the default label from the condition or the instruction", () => {
  expect(parsePlan(START).definition.label).toBe("condition");
  expect(parsePlan({ ...REPEAT, wake: "agent" }).definition.label).toBe("recurring follow-up");
});

test("ignores blank entries in paths and contextRefs", () => {
  const runbook = { label: "Runbook", target: "docs/release.md" };
  const contextRefs = [{ label: "", target: "" }, runbook];
  expect(parsePlan({ ...REPEAT, contextRefs }).definition).toMatchObject({ contextRefs: [runbook] });
  expect(parsePlan({ ...START, paths: [" ", "log"] }).definition).toMatchObject({ paths: ["/log"] });
});

test("accepts timeout_sec as an alias of timeoutSeconds", () => {
  expect(parsePlan({ ...START, timeout_sec: 90, timeoutSeconds: null }).lifetimeMs).toBe(90_000);
  expect(parsePlan({ ...START, timeout_sec: 90, timeoutSeconds: 5 }).lifetimeMs).toBe(5000);
});

test("resolves paths relative to cwd and expands the home directory", () => {
  const { definition } = parsePlan({ ...START, cwd: "usr", paths: ["not yet", "~/log"] });
  expect(definition).toMatchObject({ condition: { cwd: "/usr" }, paths: ["/usr/not yet", `${homedir()}/log`] });
});

test.each<[UntilArguments, string | RegExp]>([
  [{ action: "start" }, '"start" is missing condition'],
  [
    { ...START, instruction: "x", immediate: true },
    /does not accept instruction, immediate\. It requires condition\. It also accepts label/,
  ],
  [{ ...START, timeout: 5 } as UntilArguments, /does not accept timeout\..* timeoutSeconds/],
  [{ action: "repeat", instruction: "x" }, "missing intervalSeconds, timeoutSeconds"],
  [{ ...REPEAT, wake: "notify", paths: ["x"] }, "does not accept wake, paths"],
  [{ action: "start", timeoutSeconds: 60 }, /reminder is missing label.*shell watch requires condition/],
  [{ action: "start", timeoutSeconds: 60, label: "x", paths: ["x"] }, "reminder does not accept paths"],
  [{ action: "start", timeoutSeconds: 60, label: "x".repeat(501) }, "limit of 500 characters"],
  [{ action: "start", at: "9:00" }, "A reminder with at is missing label"],
  [{ action: "start", at: "9:00", label: "x", timeoutSeconds: 60 }, "with at does not accept timeoutSeconds"],
  [{ ...START, at: "9:00" }, /does not accept at\..*without condition/],
  [{ action: "list", id: "x" }, "accepts no other parameters"],
  [{ action: "cancel", label: "x" }, /does not accept label.*It requires id/],
  [{ ...START, intervalSeconds: 0.5 }, "intervalSeconds must be from 1 to 31,622,400"],
  [{ ...START, checkTimeoutSeconds: 3601 }, "checkTimeoutSeconds must be from 1 to 3,600"],
  [{ ...START, timeoutSeconds: -1 }, "timeoutSeconds must be from 1 to 31,622,400"],
  [{ ...START, cwd: "/dev/null/x" }, "is not a directory"],
  [{ ...START, condition: "a\0b" }, "NUL"],
  [{ ...REPEAT, timeoutSeconds: 60 }, "expire before its first tick"],
  [{ ...REPEAT, instruction: "x".repeat(20_001) }, "limit of 20,000 characters"],
  [{ ...REPEAT, quickRef: "x".repeat(501) }, "limit of 500 characters"],
  [{ ...REPEAT, contextRefs: Array(17).fill({ label: "a", target: "b" }) }, "limit of 16 entries"],
  [{ ...REPEAT, contextRefs: [{ label: "a", target: "" }] }, "requires a non-empty label and target"],
])("rejects invalid request %# with a specific message", (args, message) => {
  expect(() => parsePlan(args)).toThrow(message);
});
