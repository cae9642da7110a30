import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { openBrowser } from "../../../harness/browser.ts";
import { createSimulation } from "../../night-watch/simulate-task.ts";

const MARKUP_TEXT =
  '<img src=x onerror="document.title=1"></pre><script>document.title=1</script> ``` [a](b) @all \x1b[2J';

test("model and command output is escaped in the terminal, Markdown and HTML", async () => {
  const fixture = await createSimulation({ files: { hostile: MARKUP_TEXT } });
  const { runRound } = await fixture.start("--criteria", "cat hostile", "--review", MARKUP_TEXT);
  await runRound("cp hostile '<b>`name`'", { rejectionNotes: MARKUP_TEXT, summary: MARKUP_TEXT });
  await runRound(":", {
    summary: MARKUP_TEXT,
    finalReply: `${MARKUP_TEXT}\n# Heading\nNEEDS APPROVAL: ${MARKUP_TEXT}`,
  });
  const markdown = await fixture.runCliOk("report");
  for (const text of [markdown, await fixture.runCliOk("status"), await fixture.runCliOk("follow")])
    expect(text).not.toContain("\x1b");
  const outsideCode = markdown.replace(/^(`{3,}).*\n[\s\S]*?\n\1$/gm, "").replace(/(`+)(?!`).*?(?<!`)\1(?!`)/g, "");
  expect(outsideCode).not.toMatch(/(?<!\\)(<img|<script|<b>|\[a)|@all|# Heading/);

  const file = join(fixture.testEnv.root, "my report.html");
  await fixture.runCliOk("report", "--html", file);
  await using browser = await openBrowser(fixture.testEnv);
  const page = await browser.newPage();
  const requestedUrls = [];
  page.on("request", (request) => requestedUrls.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  expect(requestedUrls).toHaveLength(1);
  expect([await page.title(), await page.locator("img, script, a").count()]).toEqual(["t: DONE", 0]);
  expect(await page.locator("h1").innerText()).toBe("DONE t");
  expect(await page.locator(".added").first().innerText()).toContain("<script>document.title=1</script>");
  const getBackgroundColor = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return page.evaluate("getComputedStyle(document.body).backgroundColor");
  };
  expect([await getBackgroundColor("light"), await getBackgroundColor("dark")]).toEqual([
    "rgb(251, 250, 247)",
    "rgb(18, 21, 28)",
  ]);
});
