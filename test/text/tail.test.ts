import { expect, test } from "vitest";
import { createTailCollector } from "../../src/text/tail.ts";
import { splitIntoChunks } from "./support.ts";

test.each([1, 7, 5000])("retains the end of a stream written in chunks of %i bytes", (size) => {
  const tail = createTailCollector({ lines: 2, chars: 20 });
  splitIntoChunks(Buffer.from(Array.from({ length: 500 }, (_, n) => `line ${n}\n`).join("")), size).forEach(tail.write);
  expect(tail.getText()).toBe("line 498\nline 499");
});
