/** Wraps `text` in a Markdown code block whose fence is longer than any run of backticks in `text`. */
export function formatCodeBlock(text: string, language = ""): string {
  let longestRunLength = 2;
  for (const [run] of text.matchAll(/`{3,}/g)) longestRunLength = Math.max(longestRunLength, run.length);
  const fence = "`".repeat(longestRunLength + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}
