import * as fc from "fast-check";
import { expect, test } from "vitest";
import { searchLines } from "../../src/text/search.ts";

test("returns the same lines as testing each line separately", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", " ", "\n"), maxLength: 40, size: "max" });
  const pattern = fc.constantFrom(/^a+$/, /ab/, /^$/, /b$/, /a*/, /\bb\b/, /a\sb/, /[^a]/, /a(?!b)/);
  const property = fc.asyncProperty(text, pattern, async (text, pattern) => {
    const lines = text.match(/.*\n|.+/g)?.map((line, index) => ({ index, line: line.replace("\n", "") })) ?? [];
    expect(await searchLines([text], pattern, 99)).toEqual([lines.filter(({ line }) => pattern.test(line))]);
  });
  await fc.assert(property, { seed: 5, numRuns: 300 });
});
