import * as fc from "fast-check";
import { expect, test } from "vitest";
import { LineMatcher } from "../../src/text/match.ts";

/** With `flushEachChunk`, each chunk is searched before the next one comes. */
async function collectMatches(pattern: RegExp, chunks: Buffer[], flushEachChunk = false) {
  const found = [];
  const matcher = new LineMatcher(pattern, (lines) => found.push(...lines));
  for (const chunk of chunks) {
    matcher.write(chunk);
    if (flushEachChunk) await matcher.flush();
  }
  await matcher.flush();
  return found;
}

test.each([
  [/ready in \d+ms$/, "boot\n\x1b[32mready\x1b[0m in 5ms", "ready in 5ms"],
  [/^準備 ok$/, "x 準備 ok!\r\n準備 ok\r\n", "準備 ok"],
  [/^100%$/, "10%\r100%\rcleaning up\n", "100%"],
  [/^50%$/, "50%\x1b[1G60%\n", "50%"],
  [/^ring$/, "\x07ring\n", "ring"],
  [/a\sb/, "a\nb\na b", "a b"],
])("%s matches the sanitized line once, for every chunk boundary", async (pattern, output, line) => {
  const bytes = Buffer.from(output);
  const splits = Array.from(bytes, (_, at) => [bytes.subarray(0, at), bytes.subarray(at)]);
  expect(await Promise.all(splits.map((chunks) => collectMatches(pattern, chunks)))).toEqual(splits.map(() => [line]));
});

test("reports each matching line once, regardless of its length and of whether it was terminated", async () => {
  const part = fc.constantFrom("hit", "\n", "x", "y".repeat(5000), "z".repeat(60_000));
  const property = fc.asyncProperty(
    fc.array(part, { maxLength: 30, size: "max" }),
    fc.boolean(),
    async (parts, flushEachChunk) => {
      const lines = parts.join("").split("\n");
      const chunks = parts.map((text) => Buffer.from(text));
      expect(await collectMatches(/hit/, chunks, flushEachChunk)).toHaveLength(
        lines.filter((line) => line.includes("hit")).length,
      );
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 40 });
});
