import * as fc from "fast-check";
import { test } from "vitest";
import { formatCodeBlock } from "../../src/text/fence.ts";
import { PROPERTY_OPTIONS, terminalText } from "./support.ts";

test("the fence of a code block never occurs in its text", async () => {
  const property = fc.property(terminalText, (text) => !text.includes(formatCodeBlock(text).split("\n")[0]));
  await fc.assert(property, PROPERTY_OPTIONS);
});
