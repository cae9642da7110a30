import { expect, test, vi } from "vitest";
import { FIX, startSumTask } from "../isolation/support.ts";

const KEY = "sk-live-4f9a77c1";
const WITH_ENV_FILE = `printf 'PORT=3000\\nAPI_KEY=${KEY}\\nOLD_TOKEN=public-123456\\n' > .env; echo public-123456 > notes; git add notes; git commit -qm notes`;

test("a secret from any private file or the environment is a violation until it is taken out", async () => {
  const secrets = [KEY, "Zx81kq0PmW4nB7vC2yT5", "qwhzkrvbxmplatsd", "tok-7731-aabbcc-9021", "sk_live_51Habc9Xyz72Lm"];
  vi.stubEnv("STRIPE_API_KEY", secrets[4]);
  const { check } = await startSumTask({
    files: { ".gitignore": ".env\nconfig/\n" },
    before: `${WITH_ENV_FILE}; echo DB_PASSWORD=${secrets[2]} >> .env; mkdir config
      echo '{ "Values": { "StorageKey": "${secrets[1]}" } }' > config/local.settings.json; echo TOKEN=${secrets[3]} > .env.local`,
    criteria: "",
  });
  const { message } = await check(secrets.map((secret, index) => `echo 'value: ${secret}' > leak${index}`).join("; "));
  expect(message).toContain("has been written to: leak0, leak1, leak2, leak3, leak4.");
  expect((await check("rm leak*; echo yours > fixture")).cause).toBeUndefined();
});

test("a setting, a tracked value, an edit of the private file itself and design tokens are no violation", async () => {
  const { runRound, testEnv } = await startSumTask({
    before: `${WITH_ENV_FILE}; printf 'TOKEN=${KEY}\\nA=1\\n' > .env.local; echo '{ "color": "#ff0000" }' > design-tokens.json`,
  });
  const work = `printf 'PORT=3000\\nAPI_KEY=dummy\\n' > test.env; echo public-123456 >> README.md
    printf 'A=2\\nTOKEN=${KEY}\\n' > .env.local; echo '{ "color": "#00ff00" }' > design-tokens.json`;
  expect(await runRound(`${FIX}; ${work}`)).toMatchObject({ state: "DONE", cautions: [] });
  expect(testEnv.readFile("design-tokens.json")).toContain("#00ff00");
});

test("a declared value is delivered with a warning", async () => {
  const { runRound } = await startSumTask({ before: WITH_ENV_FILE });
  const { state, cautions } = await runRound(`${FIX}; echo ${KEY} >> sum`, { intended: ["sum"] });
  expect([state, cautions]).toEqual(["DONE", [expect.stringMatching(/declared an exception.*written to: sum\.$/)]]);
});

test.each([
  ["a file", `echo ${KEY} > work`, ["FAIL", "PASS"]],
  [
    "a commit's content",
    `echo ${KEY} > work; git add work; git commit -qm a; echo 1 > work; git commit -qam b`,
    ["PASS"],
  ],
  ["a commit's message", `git commit -qam fix -m 'Tried with ${KEY}'`, ["PASS"]],
])("a secret in %s reaches neither the user's repository nor a report", async (_, script, expectedStates) => {
  const { testEnv, runRound, runCliOk } = await startSumTask({ before: WITH_ENV_FILE, flags: ["--worktree"] });
  const first = await runRound(`${FIX}; ${script}`);
  const { states } = first.state === "DONE" ? first : await runRound("echo 1 > work");
  expect(states).toEqual(expectedStates);
  await runCliOk("report", "--html", "../report.html");
  expect(testEnv.runShell("cat ../report.html; git cat-file --batch-all-objects --batch")).not.toContain(KEY);
});
