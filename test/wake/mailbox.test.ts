import { expect, test } from "vitest";
import { postWake } from "../../src/wake/mailbox.ts";
import { createTempDirectory } from "../temp-environment.ts";

test.each(["../x", "a/b", "..", ".hidden", ""])("rejects the wake id %j", (id) => {
  expect(() => postWake(createTempDirectory(), { id, customType: "t", content: "", urgency: "quiet" })).toThrow(
    "wake id",
  );
});
