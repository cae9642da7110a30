import { expect, test } from "vitest";
import { expandRecipes, parsePrograms } from "../../src/process/parse-command.ts";

test.each([
  ["npm test", ["scripts/first.js", "scripts/validate.js"]],
  ["pnpm run -s unit && true", ["scripts/validate.js"]],
  ["make -j2 check", ["./compare.sh", "tools/table.py"]],
])("%s runs %j", (command, expected) => {
  const scripts = {
    pretest: "node scripts/first.js",
    test: "npm run unit",
    unit: "node scripts/validate.js",
    start: "node src/a.js",
  };
  const files = {
    "package.json": JSON.stringify({ scripts }),
    Makefile: "run:\n\t./src/b.sh\ncheck: table\n\t@./compare.sh\ntable:\n\tpython3 tools/table.py\n",
  };
  expect(
    parsePrograms(expandRecipes(command, (name) => files[name])).scripts.filter((word) => word.includes("/")),
  ).toEqual(expected);
});
