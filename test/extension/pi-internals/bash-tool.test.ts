import { expect, test } from "vitest";
import { runBashHooks, setBashRunner } from "../../../src/extension/pi-internals/bash-tool.ts";

const COMMAND = "true\nrm -rf build";

/** Simulates pi's nested tool calls. Each of `overrides` overrides a behaviour that a later pi might change. */
function createFakePi(overrides = {}) {
  const {
    selectTool = (tool) => tool,
    mapArgs = (args) => args,
    mapSignal = (signal) => signal,
    hook = () => {},
  } = overrides;
  const executedCommands = [];
  const createBashTool = () => ({
    name: "bash",
    async execute(_, { command }) {
      executedCommands.push(command);
      return { content: [] };
    },
  });
  const bash = createBashTool();
  let serial = 0;
  const executeTool = async (_, args, { signal }) => {
    const [tool, id] = [selectTool(bash, createBashTool), `call/${++serial}`];
    const input = structuredClone(tool.prepareArguments?.(mapArgs(args)) ?? args);
    const reason = await hook(input);
    return { result: reason ? { content: [{ text: reason }] } : await tool.execute(id, input, mapSignal(signal)) };
  };
  const approve = (command) => runBashHooks(command, { toolCallId: "call", ctx: { tools: [bash], executeTool } });
  return { bash, executedCommands, approve };
}

test("returns the command as the hooks rewrote it, without running it", async () => {
  const { executedCommands, approve } = createFakePi({
    hook: (input) => void Object.assign(input, { command: `nice ${input.command}` }),
  });
  expect([await approve(COMMAND), executedCommands]).toEqual([`nice ${COMMAND}`, []]);
});

test("throws the reason of a hook that blocks the command", async () => {
  await expect(createFakePi({ hook: () => "no deleting" }).approve(COMMAND)).rejects.toThrow("no deleting");
});

test("returns the right command to each of two concurrent calls with the same id", async () => {
  const { approve } = createFakePi();
  expect(await Promise.all([approve("one"), approve("two")])).toEqual(["one", "two"]);
});

test("executes a regular bash call during a dry run", async () => {
  const { bash, executedCommands, approve } = createFakePi({
    hook: () => void bash.execute("other", { command: "ls" }),
  });
  setBashRunner(bash, (runOriginal) => runOriginal());
  await approve(COMMAND);
  expect(executedCommands).toEqual(["ls"]);
});

test.each([
  ["executes a different bash tool than the one in ctx.tools", { selectTool: (_, createBashTool) => createBashTool() }],
  ["no longer prepares arguments", { selectTool: ({ execute }) => ({ execute }) }],
  ["copies the arguments first", { mapArgs: structuredClone }],
  ["passes a signal of its own", { mapSignal: () => new AbortController().signal }],
])("if pi %s, the command is rejected and at most a comment runs", async (_, overrides) => {
  const { executedCommands, approve } = createFakePi(overrides);
  await expect(approve(COMMAND)).rejects.toThrow("bash tool's hooks");
  expect(executedCommands.filter((command) => !/^# [^\n]*$/.test(command))).toEqual([]);
});
