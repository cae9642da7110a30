// Preloaded into every Node process of an iteration. A copy or an apply is too short to hit with a timer, so this counts
// the file operations of the task supervisor and the CLI. If the file `countdown-<target>` exists, each operation on
// that target decrements it. At zero, the process deletes the file and sends itself SIGKILL.
const fs = require("node:fs");

if (/\/(task-supervisor|night-watch)\.cjs$/.test(process.argv[1] ?? "")) {
  const { TEST_ROOT } = process.env;
  const { unlinkSync } = fs;
  const PREFIX_BY_TARGET = { checkout: `${TEST_ROOT}/my project/`, copy: `${TEST_ROOT}/my project.night-watch-` };

  const countOperation = (path) => {
    const target = Object.keys(PREFIX_BY_TARGET).find((name) => path.startsWith(PREFIX_BY_TARGET[name]));
    const countdownFile = `${TEST_ROOT}/countdown-${target}`;
    if (!target || !fs.existsSync(countdownFile)) return;
    const remainingCount = Number(fs.readFileSync(countdownFile, "utf8")) - 1;
    if (remainingCount > 0) return fs.writeFileSync(countdownFile, String(remainingCount));
    unlinkSync(countdownFile);
    process.kill(process.pid, "SIGKILL");
  };

  for (const [method, pathIndex] of Object.entries({ copyFileSync: 1, renameSync: 1, unlinkSync: 0 })) {
    const original = fs[method];
    fs[method] = (...args) => {
      countOperation(String(args[pathIndex]));
      return original(...args);
    };
  }
}
