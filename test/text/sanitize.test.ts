import * as fc from "fast-check";
import { expect, test } from "vitest";
import { sanitizeText } from "../../src/text/sanitize.ts";
import { PROPERTY_OPTIONS, terminalText } from "./support.ts";

test("a redrawn line shows its last state", () => {
  expect(sanitizeText("working\x1b[2K\x1b[1Gdone")).toBe("done");
});

test("CRLF ends a line, where a lone CR redraws it", () => {
  expect(sanitizeText("10%\r\x1b[2K\x1b[32m100%\x1b[0m\r\ndone\r\n")).toBe("100%\ndone\n");
});

test("sanitized text contains no control character other than tab and LF", async () => {
  const property = fc.property(terminalText, (raw) => !/[^\P{Cc}\t\n]|\u202e/u.test(sanitizeText(raw)));
  await fc.assert(property, PROPERTY_OPTIONS);
});
