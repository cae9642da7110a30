import { homedir } from "node:os";
import { expect, test } from "vitest";
import { PathRewriter } from "../../../src/night-watch/isolation/rewrite-paths.ts";

test.each([
  ["/app", "#!/app/.venv/bin/python", "#!/copy/.venv/bin/python"],
  ["/app", "/app/bin:/usr/bin:/app", "/copy/bin:/usr/bin:/copy"],
  ["/app", "cc -I/app/include", "cc -I/copy/include"],
  ["/app", "sqlite:////app/data.db", "sqlite:////copy/data.db"],
  ["/app", "/apple /app-2 /app.old /srv/app", "/apple /app-2 /app.old /srv/app"],
  ["/app", "import './app/x'; ../app/y; @/app/z; js/app", "import './app/x'; ../app/y; @/app/z; js/app"],
  [`${homedir()}/app`, "cd ~/app && $HOME/app/run", "cd /copy && /copy/run"],
])("from %s, %j becomes %j", (from, text, expected) => {
  expect(new PathRewriter(from, "/copy").rewriteText(text)).toBe(expected);
});
