// Shared benchmark functions. Memory and CPU time are read from /proc, so the benchmarks require Linux.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT, TestEnvironment, type TestEnvironmentOptions } from "../harness/test-environment.ts";

export const PEER_PACKAGE = join(PACKAGE_ROOT, "node_modules/@aliou/pi-processes");

export async function withTestEnvironment<T>(
  options: TestEnvironmentOptions,
  measure: (testEnv: TestEnvironment) => Promise<T>,
): Promise<T> {
  const testEnv = await TestEnvironment.create(options);
  try {
    return await measure(testEnv);
  } finally {
    await testEnv.close();
  }
}

export function computeMedian(samples: number[]): number {
  return samples.toSorted((a, b) => a - b)[samples.length >> 1] ?? Number.NaN;
}

export async function measureElapsedMs(callback: () => unknown): Promise<number> {
  const start = performance.now();
  await callback();
  return performance.now() - start;
}

/**
 * Returns each subject's median. Runs are interleaved so that drift affects all equally, and a warm-up run is
 * discarded.
 */
export async function measureInterleaved(runCount: number, subjects: (() => Promise<number>)[]): Promise<number[]> {
  const samples = subjects.map((): number[] => []);
  for (let run = 0; run <= runCount; run++) {
    for (const [index, subject] of subjects.entries()) samples[index]?.push(await subject());
  }
  return samples.map((all) => computeMedian(all.slice(1)));
}

/** `VmRSS` is resident memory, `VmHWM` its peak, and `RssAnon` the private part. */
export function readMemoryMb(pid: number, field: "VmRSS" | "VmHWM" | "RssAnon"): number {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;
}

/** Prints one measurement next to the peer's value or a baseline. */
export function printRow(label: string, ours: string, comparison: string): void {
  console.log(`${label.padEnd(62)} ${ours.padEnd(26)} ${comparison}`);
}

export const formatMs = (value: number): string => `${value.toFixed(Math.abs(value) < 20 ? 1 : 0)} ms`;
export const formatMb = (value: number): string => `${value.toFixed(1)} MB`;
