import { expect, test } from "vitest";
import { Terminal } from "../../../harness/terminal.ts";
import { buildToolCallPrompt, replyWithToolCalls } from "../../../harness/tool-call-model.ts";
import { waitUntil } from "../../../harness/wait.ts";
import { createToolCallEnvironment, listWatchWakes } from "./support.ts";

const label = "日本語 \x1b[31mred\x1b[2J 🎉 and a long tail of words";
const instruction = Array.from({ length: 60 }, (_, index) => `第${index}歩.`).join("\n");
const CALLS = {
  watch: { action: "start", label, condition: "test -f done", paths: ["done"], intervalSeconds: 3600 },
  repeat: { action: "repeat", label, instruction, intervalSeconds: 3600, timeoutSeconds: 86_400 },
};

// In regular mode, pi crashes if a line is wider than the terminal.
test("renders the card, the panel and a wake in regular mode, including at 20 columns", async () => {
  const testEnv = await createToolCallEnvironment({
    script({ last }) {
      const args = CALLS[last.text as keyof typeof CALLS];
      return args ? { calls: [{ tool: "until", args }] } : { text: `reply ${testEnv.model.requests.length}` };
    },
  });
  const terminal = new Terminal(testEnv, ["pi", "--tui-mode", "regular", "watch", "repeat"], { columns: 90, rows: 24 });
  await terminal.waitForText("reply 4");
  await terminal.waitForText(/╭─ 2 watches.*\n.* 日本語 red 🎉.* [1-9]\d*s elapsed · 1 check/);

  terminal.resize(20, 24);
  await terminal.waitForText("╭─ 2 watches ──────╮");
  terminal.submit("/until-list");
  await terminal.waitForText("╭─ Watches");
  terminal.press("Down", "End");
  await terminal.waitForText("第59歩.");
  terminal.type("/第30");
  terminal.press("Enter");
  await terminal.waitForText(/第30歩\..*q close/s);
  terminal.type("cy");
  await terminal.waitForText("✓");
  terminal.type("q");
  await terminal.waitForText("╭─ 1 watch");

  terminal.resize(90, 24);
  terminal.submit("/reload");
  await terminal.waitForText(/Reloaded.*1 watch.*◷ \w+ 日本語.*next (59m|1h).*\/until-list/s);
  terminal.resize(20, 24);
  testEnv.writeFile("done", "");
  await terminal.waitForText("reply 5");
  await waitUntil(() => !terminal.captureScreen().includes("1 watch"));
  terminal.press("C-o");
  await terminal.waitForText("timestamp");
  expect([terminal.isRunning(), listWatchWakes(testEnv).length]).toEqual([true, 1]);
});

test("shows paused watches in the card and reports them to the model, and /new lists the watches that it cancels", async () => {
  const testEnv = await createToolCallEnvironment({
    script: (request) => replyWithToolCalls(request) ?? { text: `${"A long answer.\n\n".repeat(40)}The end.` },
  });
  const first = testEnv.startPi();
  const reminder = { action: "start", label: "call back", timeoutSeconds: 3600 };
  await first.prompt(
    buildToolCallPrompt(...[{ ...CALLS.watch, label: "build" }, reminder].map((args) => ({ tool: "until", args }))),
  );
  await first.quit();
  // Simulate the reminder expiring while pi is closed.
  const stored = testEnv.runShell("grep -l reminder ~/.pi/wake/*/watches/open/*");
  testEnv.writeFile(stored, { ...JSON.parse(testEnv.readFile(stored)), expiresAt: Date.now() });

  const terminal = new Terminal(testEnv, ["pi", "-c"], { columns: 110, rows: 30 });
  await terminal.waitForText(/call back +expired.*1 watch \(1 paused\).*‖ \w+ build +paused.*\/until-resume/s);
  expect(testEnv.model.requests).toHaveLength(2);
  terminal.submit("any updates");
  const { messages } = await waitUntil(() => testEnv.model.requests[2]);
  expect(messages.slice(-3).map(({ text }) => text)).toEqual([
    expect.stringMatching(/"call back" expired while it was paused/),
    expect.stringMatching(/paused when pi closed.*"build"/s),
    "any updates",
  ]);

  terminal.submit("/until-resume");
  await terminal.waitForText(/◷ \w+ build/);
  terminal.submit("/until ls sure-CI-is-green");
  await terminal.waitForText(/◷ \w+ ls sure-CI-is-green +next \d+s.*\n│ +ls: .*sure-CI-is-green/);
  terminal.submit("/until-repeat 9:00 triage the inbox");
  await terminal.waitForText(/◷ \w+ triage the inbox +next (\w+ )?09:00/);
  terminal.submit("/new");
  await terminal.waitForText(/cancelled its 3 watches: "build", "ls sure-CI-is-green",\s+"triage.*New session/s);
  expect(terminal.captureScreen()).not.toContain("◷");
});
