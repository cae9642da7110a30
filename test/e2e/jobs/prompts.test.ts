import { expect, test } from "vitest";
import { waitUntil } from "../../../harness/wait.ts";
import {
  buildJobStartCall,
  buildWaitForFileScript,
  invokeTool,
  invokeTools,
  listDeliveredWakes,
  useSharedPi,
} from "./support.ts";

/** Draws a menu with a hidden cursor, moves the selection on the down arrow, and exits on Enter. */
const MENU_SCRIPT = String.raw`const items = ["react", "vue", "svelte"];
let index = 0;
const draw = () => console.log(items.map((item, n) => (n === index ? "> " : "  ") + item).join("\n"));
console.log("\x1b[?25l\x1b[?1hFramework?");
draw();
process.stdin.setRawMode(true).on("data", (keys) => {
  if (String(keys).includes("\x1bOB")) index++;
  process.stdout.write("\x1b[3A\x1b[J");
  if (!keys.includes("\r")) return draw();
  console.log("chose " + items[index]);
  process.exit();
});`;

const createSession = useSharedPi({ files: { "menu.js": MENU_SCRIPT } });

test("only a tty job that waits at an unanswered prompt or menu wakes the agent, once", {
  tags: "extended",
}, async () => {
  const { testEnv, pi } = await createSession();
  const startTerminalJob = (name: string, command: string, args = {}) =>
    buildJobStartCall(command, { name, tty: true, ...args });
  await invokeTools(
    pi,
    startTerminalJob("answered", "read -rp 'First? '; read -rp 'Second? '"),
    startTerminalJob("matched", "read -rp 'Port? '", { wake_on: "Port" }),
    startTerminalJob("server", "echo listening; sleep 64"),
    startTerminalJob("progress", "printf 'Downloading 10%%'; sleep 64"),
    buildJobStartCall("printf 'no terminal'; sleep 64", { name: "plain" }),
  );
  await invokeTool(pi, "job_input", { id: "answered", text: "yes" });
  await invokeTools(pi, startTerminalJob("prompt", "read -rp 'Name? '"), startTerminalJob("menu", "node menu.js"));
  const [waited] = await invokeTools(pi, { tool: "job_wait", args: { id: "menu" } });
  expect(waited).toMatchObject({ running: true, text: expect.stringContaining("answer with job_input") });
  expect(waited.text).not.toContain("end your turn");
  const listPromptWakes = () => listDeliveredWakes(testEnv).filter((text) => text.includes("job_input"));
  await waitUntil(() => listPromptWakes().length > 0);
  expect(
    listPromptWakes()
      .join("\n")
      .match(/Job j\d "\w+".*? stopped at ".*?"/g),
  ).toEqual([expect.stringMatching(/"prompt".*stopped at "Name\?"/)]);
  expect((await invokeTool(pi, "jobs", { id: "prompt" })).text).toContain("No new output");
});

test("job_input returns the lines that the Node REPL displays, without its redraws", async () => {
  const { pi } = await createSession();
  await invokeTool(pi, "job_start", { command: "node", tty: true, wake_on: "^> $" });
  const numbers = [1, 2, 3, 4, 5, 6, 7, 8];
  const { tail } = await invokeTool(pi, "job_input", {
    id: "j1",
    text: numbers.map((n) => `Math.abs(-${n})`).join("\n"),
  });
  const transcript = `${numbers.map((n) => `> Math.abs(-${n})\n${n}\n`).join("")}>`;
  // Under load, the result can precede the last answers.
  expect(transcript).toContain(tail.split("\n").slice(0, -2).join("\n"));
  await expect.poll(async () => (await invokeTool(pi, "jobs", { id: "j1", lines: 17 })).jobs[0].tail).toBe(transcript);
});

test("job_input returns each response once, also if it is late or if a batch has several inputs", async () => {
  const { testEnv, pi } = await createSession();
  const command = `stty -echo; echo ready; ${buildWaitForFileScript("go")}; echo late; while read -r word; do echo "got $word"; done`;
  const { log } = await invokeTool(pi, "job_start", { command, name: "echo", tty: true, wake_on: "ready" });
  await waitUntil(() => testEnv.readFile(log).includes("ready"));
  testEnv.writeFile("go", "");
  await waitUntil(() => testEnv.readFile(log).includes("late"));
  const results = await invokeTools(pi, ...["a", "b"].map((text) => ({ tool: "job_input", args: { id: "j1", text } })));
  expect(results.map(({ text }) => text.match(/^(late|got \w)$/gm))).toEqual([["late", "got a"], ["got b"]]);
  expect(results.map(({ tail }) => tail)).toEqual(["got a", "got b"]);
});

test("an arrow key moves a menu's selection without confirming it, and the result shows the whole menu", async () => {
  const { pi } = await createSession();
  await invokeTool(pi, "job_start", { command: "node menu.js", tty: true, wake_on: "svelte" });
  const sendKeys = (text: string, enter?: boolean) => invokeTool(pi, "job_input", { id: "j1", text, enter });
  expect(await sendKeys("\x1b[B")).toMatchObject({ running: true, tail: "Framework?\n  react\n> vue\n  svelte" });
  expect(await sendKeys("x", false)).toMatchObject({ running: true, tail: "" });
  await sendKeys("");
  expect(await invokeTool(pi, "job_wait", { id: "j1" })).toMatchObject({ tail: "Framework?\nchose vue" });
});
