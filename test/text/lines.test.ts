import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createLineSplitter } from "../../src/text/lines.ts";
import { PROPERTY_OPTIONS, splitIntoChunks, terminalText } from "./support.ts";

test("lines do not depend on chunk boundaries, and lines over maxBytes are discarded", async () => {
  const property = fc.property(terminalText, fc.integer({ min: 1, max: 9 }), (text, size) => {
    const lines = [];
    splitIntoChunks(Buffer.from(text), size).forEach(createLineSplitter((line) => lines.push(line), { maxBytes: 12 }));
    const completeLines = text.split("\n").slice(0, -1);
    expect(lines).toEqual(completeLines.filter((line) => Buffer.byteLength(line) <= 12));
  });
  await fc.assert(property, PROPERTY_OPTIONS);
});
