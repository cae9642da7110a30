import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createTextDocument, findLine, findLineStart, readLineAt } from "../../../src/extension/ui/document.ts";

test.each([
  [1, 5000],
  [-1, 10_003],
] as const)("a search in direction %i finds the nearest of two matches", async (direction, line) => {
  const document = createTextDocument(["", "hit", "hit", ""].join("\n".repeat(5000)));
  const from = direction === 1 ? 0 : document.size;
  expect(await findLine(document, /hit/, from, direction, new AbortController().signal)).toBe(line);
});

test("finds the same line boundaries forwards and backwards for any line lengths", async () => {
  const checkBoundaries = (lengths: number[]) => {
    const document = createTextDocument(lengths.map((length) => "x".repeat(length)).join("\n"));
    for (let start = 0; start < document.size;) {
      const { next } = readLineAt(document, start);
      expect([findLineStart(document, start), findLineStart(document, next - 1)]).toEqual([start, start]);
      start = next;
    }
  };
  const length = fc.oneof(fc.nat(5000), fc.constantFrom(0, 1022, 1023, 1024, 2047, 2048));
  await fc.assert(fc.property(fc.array(length), checkBoundaries), { seed: 9 });
});
