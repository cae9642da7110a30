import { expect, test } from "vitest";
import { createCompleter } from "../../../src/extension/ui/commands.ts";

const complete = createCompleter(([subcommand]) =>
  subcommand ? [{ value: "j1" }, { value: "j12" }] : [{ value: "log" }, { value: "stop" }],
);

test("completion offers the next word", async () => {
  expect(await complete("l")).toMatchObject([{ value: "log" }]);
});

test("completion keeps the earlier words", async () => {
  expect(await complete("log ")).toMatchObject([{ value: "log j1", label: "j1" }, { value: "log j12" }]);
});

test("completion returns null once a word is complete", async () => {
  expect(await complete("log j1")).toBeNull();
});
