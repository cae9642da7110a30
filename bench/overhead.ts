// Measures the package's overhead when unused, and the latency of its executables.
import { gateCall, scriptAgents } from "../harness/task-replies.ts";
import { TestEnvironment } from "../harness/test-environment.ts";
import {
  formatMs,
  measureElapsedMs,
  measureInterleaved,
  PEER_PACKAGE,
  printRow,
  withTestEnvironment,
} from "./measure.ts";

export async function benchOverhead(): Promise<void> {
  const subjects = [
    { packages: [] },
    {},
    { packages: [PEER_PACKAGE] },
    { packages: [], extensions: { empty: "export default () => {};" } },
  ];
  const testEnvs = await Promise.all(subjects.map((options) => TestEnvironment.create(options)));
  try {
    const [bare = 0, ours = 0, peer = 0, empty = 0] = await measureInterleaved(
      40,
      testEnvs.map((testEnv) => () => measureStartupMs(testEnv)),
    );
    printRow(
      "Time added to pi's start",
      formatMs(ours - bare),
      `peer: ${formatMs(peer - bare)}; baseline, an empty extension: ${formatMs(empty - bare)}; bare pi: ${formatMs(bare)}`,
    );
    const [none = 0, all = 0, peers = 0] = await Promise.all(testEnvs.map(measureRequestBytes));
    printRow("Bytes added to every model request", `${all - none}`, `peer, for jobs alone: ${peers - none}`);
  } finally {
    await Promise.all(testEnvs.map((testEnv) => testEnv.close()));
  }
  await withTestEnvironment({ script: scriptAgents({ worker: [[gateCall]] }) }, benchBins);
}

async function measureStartupMs(testEnv: TestEnvironment): Promise<number> {
  const start = performance.now();
  const pi = testEnv.startPi();
  await pi.send({ type: "get_state" });
  const elapsed = performance.now() - start;
  await pi.quit();
  return elapsed;
}

async function measureRequestBytes(testEnv: TestEnvironment): Promise<number> {
  await testEnv.startPi().prompt("hello");
  return Buffer.byteLength(JSON.stringify(testEnv.model.requests[0]?.body));
}

async function benchBins(testEnv: TestEnvironment): Promise<void> {
  await testEnv.runBin("night-watch", ["start", "--wait", "goal"]);
  const pi = testEnv.startPi();
  await pi.prompt("hello");
  const session: string = (await pi.send({ type: "get_state" })).data.sessionId;
  await pi.quit();
  const commands = [
    ["night-watch", "status"],
    ["night-watch", "--help"],
    ["pi-wake", "-s", session, "hello"],
  ];
  const [baseline = 0, ...times] = await measureInterleaved(40, [
    () => measureElapsedMs(() => testEnv.run(process.execPath, ["-e", "0"])),
    ...commands.map(
      ([bin = "", ...args]) =>
        () =>
          measureElapsedMs(() => testEnv.runBin(bin, args)),
    ),
  ]);
  for (const [index, [bin, subcommand]] of commands.entries()) {
    const name = bin === "pi-wake" ? bin : `${bin} ${subcommand}`;
    printRow(
      `${name}, over node -e 0`,
      `+${formatMs((times[index] ?? 0) - baseline)}`,
      `baseline, node -e 0: ${formatMs(baseline)}`,
    );
  }
}
