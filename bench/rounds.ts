// Measures the gap between rounds and the supervisor's memory use.
import type { Request } from "../harness/model.ts";
import {
  callBash,
  gateCall,
  getRole,
  rejectReview,
  replyWithText,
  type ScriptStep,
  scriptAgents,
} from "../harness/task-replies.ts";
import type { TestEnvironment } from "../harness/test-environment.ts";
import { computeMedian, formatMb, formatMs, printRow, readMemoryMb, withTestEnvironment } from "./measure.ts";

const ROUNDS = 4;
const GAPS = 5;
const NOISY = "for n in $(seq 20); do seq 30000; sleep 0.05; done";

export async function benchRounds(): Promise<void> {
  await withTestEnvironment({ packages: [] }, benchGap);
  await benchSupervisor("Supervisor's peak resident memory, quiet rounds", "true");
  await benchSupervisor("Supervisor's peak resident memory, 3 MB printed in each round", NOISY);
}

async function benchGap(bare: TestEnvironment): Promise<void> {
  const starts: number[] = [];
  // The baseline is measured in each round while the worker waits for its reply, so that drift affects both equally.
  const work: ScriptStep = async () => {
    starts.push(await measureFirstRequestMs(bare));
    return callBash("echo x >> work");
  };
  // The worker calls the gate, because an automatic review would be counted in the gap.
  const script = scriptAgents({
    worker: [[work, gateCall, replyWithText("Not yet.")]],
    reviewer: [[rejectReview("No.")]],
  });
  const gaps = await withTestEnvironment({ script }, (testEnv) =>
    measureRoundGaps(testEnv, ["start", "--criteria", "true", "goal"], GAPS + 1),
  );
  const [gap, start] = [computeMedian(gaps), computeMedian(starts)];
  printRow(
    "Last reply to the next round's first request, with criteria",
    `${formatMs(gap)}, ${(gap / start).toFixed(2)}x`,
    `baseline, a bare pi's start to its first request: ${formatMs(start)}`,
  );
}

/**
 * Starts or resumes a task for `rounds` rounds. Returns the milliseconds from each round's last reply to the next
 * round's first request.
 */
export async function measureRoundGaps(
  testEnv: TestEnvironment,
  command: string[],
  rounds: number,
  earlierRounds = 0,
): Promise<number[]> {
  const earlier = testEnv.model.requests.length;
  await testEnv.runBin("night-watch", [...command, "--max-rounds", String(earlierRounds + rounds)]);
  const { stdout, stderr } = await testEnv.runBin("night-watch", ["wait"]);
  const requests = testEnv.model.requests.slice(earlier).filter((request) => getRole(request) === "worker");
  const gaps = requests.flatMap(({ step, at }: Request, n) =>
    step === 0 && n > 0 ? at - (requests[n - 1]?.answeredAt ?? 0) : [],
  );
  if (gaps.length !== rounds - 1) throw new Error(`The task did not run its ${rounds} rounds:\n${stdout}${stderr}`);
  return gaps;
}

export async function measureFirstRequestMs(testEnv: TestEnvironment): Promise<number> {
  const start = performance.now();
  await testEnv.run("pi", ["--mode", "json", "--no-session"], { input: "hello" });
  return (testEnv.model.requests.at(-1)?.at ?? 0) - start;
}

async function benchSupervisor(name: string, command: string): Promise<void> {
  let activeEnv: TestEnvironment;
  let peak = 0;
  let processes = 0;
  const sampleMemory: ScriptStep = async () => {
    const ours = (await activeEnv.listProcesses()).filter(({ command }) => command.startsWith("night-watch"));
    [peak, processes] = [readMemoryMb(ours[0]?.pid ?? 0, "VmHWM"), ours.length];
    return replyWithText("Not yet.");
  };
  const script = scriptAgents({
    worker: [[callBash(`echo x >> work; ${command}`), gateCall, sampleMemory]],
    reviewer: [[rejectReview("No.")]],
  });
  await withTestEnvironment({ script }, async (testEnv) => {
    activeEnv = testEnv;
    await measureRoundGaps(testEnv, ["start", "--criteria", command, "--criteria-files", "README.md", "goal"], ROUNDS);
    const idle = await testEnv.run(process.execPath, ["-p", "process.memoryUsage.rss() / 2 ** 20"]);
    printRow(
      name,
      `${formatMb(peak)}, ${processes} process`,
      `baseline, an idle Node: ${formatMb(Number(idle.stdout))}`,
    );
  });
}
