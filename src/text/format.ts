/** Formats a count with its noun: "1 file", "2 files". */
export function formatCount(count: number, singular: string, plural = `${singular}s`): string {
  return `${count} ${count === 1 ? singular : plural}`;
}

/** Formats `bytes` as kilobytes, rounded up: "1,025 KB". */
export function formatKilobytes(bytes: number): string {
  return `${Math.ceil(bytes / 1024).toLocaleString("en-US")} KB`;
}

/** Joins the first `maxCount` paths and counts the rest: "a, b and 3 more". */
export function formatPathList(paths: string[], maxCount = 20): string {
  const omittedCount = paths.length - maxCount;
  return paths.slice(0, maxCount).join(", ") + (omittedCount > 0 ? ` and ${omittedCount} more` : "");
}

export function formatMegabytes(bytes: number): string {
  const megabytes = bytes / 2 ** 20;
  return `${megabytes.toLocaleString("en-US", { maximumFractionDigits: megabytes < 10 ? 1 : 0 })} MB`;
}
