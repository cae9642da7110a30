// The fault campaign. Runs iterations in the real pi until the wake and round targets are reached or an invariant is
// violated.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { type IterationOptions, runIteration } from "./iteration.ts";
import { buildPackageCopy } from "./mutations.ts";
import { CHECKOUT_KINDS, type CheckoutKind } from "./project.ts";
import { SeededRandom } from "./random.ts";

const createStringOption = (defaultValue: string) => ({ type: "string", default: defaultValue }) as const;
const { values: flags } = parseArgs({
  options: {
    seed: createStringOption("1"),
    wakes: createStringOption("1000"),
    rounds: createStringOption("200"),
    first: createStringOption("1"),
    parallel: createStringOption("3"),
    timeout: createStringOption("60"),
    break: { type: "string" },
    scenario: { type: "string" },
  },
});

function parseCountFlag(name: Exclude<keyof typeof flags, "seed" | "break" | "scenario">): number {
  if (/^[1-9]\d*$/.test(flags[name])) return Number(flags[name]);
  throw new Error(`--${name} must be a positive integer, but received "${flags[name]}".`);
}

const WAKES_PER_ITERATION = 48;
const targets = { wakes: parseCountFlag("wakes"), rounds: parseCountFlag("rounds") };
const timeoutMs = parseCountFlag("timeout") * 1000;
const parallel = parseCountFlag("parallel");
let nextIteration = parseCountFlag("first");

const tempDirectory = mkdtempSync(join(tmpdir(), "nightjar-campaign-"));
const packageRoot = join(tempDirectory, "package");
const totals = new Map<string, number>();
const violations: string[] = [];
const interrupt = new AbortController();
for (const name of ["SIGINT", "SIGTERM"]) process.on(name, () => interrupt.abort());

const getTotal = (counterName: string): number => totals.get(counterName) ?? 0;
const hasReachedTargets = (): boolean => getTotal("wakes") >= targets.wakes && getTotal("rounds") >= targets.rounds;

async function runIterations(): Promise<void> {
  while (!hasReachedTargets() && violations.length === 0 && !interrupt.signal.aborted) {
    const checkoutKind = CHECKOUT_KINDS[(nextIteration - 1) % CHECKOUT_KINDS.length] as CheckoutKind;
    // The cycle lengths are coprime, so each kind of checkout runs with and without the sandbox.
    const sandbox = nextIteration % 3 === 0 ? "off" : "auto";
    const name = `iteration-${nextIteration++}`;
    const seed = `${flags.seed}/${name}`;
    const plan = {
      seed,
      wakeCount: Math.min(targets.wakes, WAKES_PER_ITERATION),
      roundCount: Math.min(targets.rounds, new SeededRandom(seed).nextInteger(4, 14)),
      checkoutKind,
      sandbox,
      scenario: flags.scenario,
    } satisfies Partial<IterationOptions>;
    const artifactDirectory = join(tempDirectory, name);
    const result = await runIteration({ ...plan, packageRoot, timeoutMs, artifactDirectory, signal: interrupt.signal });
    for (const [counterName, count] of result.counts) totals.set(counterName, getTotal(counterName) + count);
    violations.push(...[...result.violations].map((violation) => `${name}: ${violation}`));
    console.log(
      `${name}: ${result.violations.size} violations. Totals: ${getTotal("wakes")} wakes, ${getTotal("rounds")} rounds.`,
    );
  }
}

try {
  buildPackageCopy(packageRoot, flags.break);
  await Promise.all(Array.from({ length: parallel }, runIterations));
} finally {
  rmSync(violations.length > 0 ? packageRoot : tempDirectory, { recursive: true, force: true });
}

console.log(`\nSeed ${flags.seed}, ${Math.round(process.uptime())} s`);
for (const counterName of [...totals.keys()].sort())
  console.log(`${String(getTotal(counterName)).padStart(6)}  ${counterName}`);
if (violations.length > 0)
  console.log(`\n${violations.join("\n")}\n\nFAILED. The failed iterations' files are in ${tempDirectory}`);
else console.log(interrupt.signal.aborted ? "\nInterrupted." : "\nEvery invariant held.");
process.exit(interrupt.signal.aborted ? 130 : Math.min(violations.length, 1));
