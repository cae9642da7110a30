import { expect, test } from "vitest";
import { createSimulation } from "../../simulate-task.ts";

test("re-indented files take no share of the reviewer's diff, unless they are few or indentation is their syntax", async () => {
  const source = Array.from({ length: 40 }, (_, index) => `  call(${index});\n`).join("");
  const files = Object.fromEntries(Array.from({ length: 150 }, (_, index) => [`f${index}.js`, source]));
  const { start } = await createSimulation({ files: { ...files, "a.py": "if a:\n  b()\n  c()\n" } });
  const { runRound } = await start();
  const small = await runRound("perl -pi -e 's/^ +/\\t/' f0.js", { rejectionNotes: "Continue." });
  expect(small.reviewer).toContain("+\tcall(39);");

  const script = "perl -pi -e 's/^ +/\\t/' *.js; perl -pi -e 's/38/-38/' f99.js; perl -pi -e 's/  c/c/' a.py";
  const { reviewer } = await runRound(script);
  expect(reviewer.match(/^[+-]\s*\w+\(.*/gm)).toEqual(["-  call(38);", "+\tcall(-38);", "-  c()", "+c()"]);
  expect(reviewer).toContain("ignores changes of whitespace");
});
