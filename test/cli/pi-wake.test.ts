import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { getBinPath } from "../../harness/test-environment.ts";
import { openSessionDirectory } from "../../src/session/directory.ts";
import { getInboxDirectory, listInboxFileNames } from "../../src/wake/inbox.ts";
import { createTempDirectory } from "../temp-environment.ts";

/** Runs `pi-wake` in a wake directory that contains the session s1 and `otherSessionIds`. */
function runPiWake(args: string[], input = "", env = {}, otherSessionIds: string[] = []) {
  const root = createTempDirectory();
  const sessionDirectory = join(root, "s1");
  for (const id of ["s1", ...otherSessionIds]) openSessionDirectory(join(root, id), null);
  const options = { input, env: { HOME: root, PI_WAKE_DIR: root, ...env }, encoding: "utf8" } as const;
  const { status, stderr } = spawnSync(process.execPath, [getBinPath("pi-wake"), ...args], options);
  const messages = listInboxFileNames(sessionDirectory).map((name) =>
    JSON.parse(readFileSync(join(getInboxDirectory(sessionDirectory), name), "utf8")),
  );
  return { status, stderr, messages };
}

test.each([
  [["-s", "s1", "-f", "ci", "build", "done"], "", {}, { from: "ci", text: "build done" }],
  [["--session=s1", "-"], "dashed\n", { PI_WAKE_FROM: "cron" }, { from: "cron", text: "dashed" }],
  [[], "piped", { PI_SESSION_ID: "s1", PI_WAKE_JOB_ID: "j4" }, { from: "job j4", text: "piped" }],
])("%j with the input %j and the variables %j sends one message", (args, input, env, message) => {
  expect(runPiWake(args, input, env)).toMatchObject({ status: 0, messages: [message] });
});

test.each([
  ["an unknown session", ["-s", "nobody", "hi"], "", 1, "Unknown session nobody"],
  ["a path for a session", ["-s", "../wake/s1", "hi"], "", 1, "not a session id"],
  ["an empty session", ["-s", "", "hi"], "", 2, "No session was given"],
  ["a blank message", [" "], "", 2, "blank"],
  ["an unknown flag", ["--form", "ci", "hi"], "", 2, /--form.*\nUsage/],
  ["too much input", [], "x".repeat(600_000), 2, "over the limit"],
])("%s is rejected, and no message is written", (_, args, input, status, expectedError) => {
  const stderr = expect.stringMatching(expectedError);
  expect(runPiWake(args, input, { PI_SESSION_ID: "s1" })).toEqual({ status, stderr, messages: [] });
});

test.each([
  ["a unique prefix", "s", ["t1"]],
  ["a complete id that is also a prefix", "s1", ["s12"]],
])("-s accepts %s", (_, session, otherSessionIds) => {
  expect(runPiWake(["-s", session, "hi"], "", {}, otherSessionIds)).toMatchObject({
    status: 0,
    messages: [{ text: "hi" }],
  });
});

test.each([
  ["an ambiguous prefix", ["-s", "s", "hi"], ["s2"], "The prefix s matches 2 sessions: s1, s2."],
  ["a prefix in PI_SESSION_ID", ["hi"], [], "Unknown session s:"],
])("%s is rejected", (_, args, otherSessionIds, expectedError) => {
  const stderr = expect.stringContaining(expectedError);
  expect(runPiWake(args, "", { PI_SESSION_ID: "s" }, otherSessionIds)).toEqual({ status: 1, stderr, messages: [] });
});
