import { execSync } from "node:child_process";
import { expect, test } from "vitest";
import { waitUntil } from "../../harness/wait.ts";
import { hasCommandEditedFile } from "../../src/wake/detect-edits.ts";
import { createTempDirectory } from "../temp-environment.ts";

test.each([
  ["perl -pi -e 's/80/81/' src/app.js", true],
  ["cd src && echo 81 > app.js", true],
  ["cat >.env <<'EOF'\nPORT=81\nEOF", true],
  ["chmod +x ./src/app.js", true],
  ["git apply <<'EOF'\n--- a/src/app.js\n+++ b/src/app.js\n@@ -1 +1 @@\n-80\n+81\nEOF", true],
  ["cat src/app.js", false],
  ["echo crashed > server.log 2>/dev/null", false],
  ["echo crashed > ../elsewhere.txt", false],
  [`ls . src ${"x".repeat(300)} src/app.js/x 2>&1 || true`, false],
])("hasCommandEditedFile(%j) returns %s", async (command, isEdit) => {
  const root = createTempDirectory();
  const cwd = `${root}/project`;
  execSync("mkdir -p project/src && echo 80 > project/src/app.js", { cwd: root });
  await waitUntil(() => !hasCommandEditedFile("cat src/app.js", cwd, Date.now()));
  const startedAt = Date.now();
  execSync(command, { cwd });
  expect(hasCommandEditedFile(command, cwd, startedAt)).toBe(isEdit);
});
