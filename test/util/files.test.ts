import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createExclusive } from "../../src/util/files.ts";
import { createTempDirectory } from "../temp-environment.ts";

test("createExclusive does not overwrite an existing file", () => {
  const path = join(createTempDirectory(), "a");
  expect([createExclusive(path, "first"), createExclusive(path, "second")]).toEqual([true, false]);
  expect(readFileSync(path, "utf8")).toBe("first");
});
