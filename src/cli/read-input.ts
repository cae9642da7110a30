/** Reads `stream` to its end. Returns undefined as soon as it exceeds `maxBytes`. */
export async function readStreamWithLimit(
  maxBytes: number,
  stream: AsyncIterable<Buffer>,
): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let byteCount = 0;
  for await (const chunk of stream) {
    byteCount += chunk.length;
    if (byteCount > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
