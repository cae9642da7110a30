/** Earlier releases did not store `isTruncated`. They marked each omission in `output` with an ellipsis. */
export function addTruncationFlag<T extends { output: string; isTruncated?: boolean }>(
  result: T,
): T & { isTruncated: boolean } {
  return { ...result, isTruncated: result.isTruncated ?? result.output.includes("…") };
}
