import { TaskDirectory } from "../night-watch/state/directory.ts";
import { superviseTask } from "../night-watch/supervisor/supervisor.ts";
import { getErrorMessage } from "../util/errors.ts";

const task = new TaskDirectory(process.argv[2] ?? "");
// A distinct process title protects the supervisor from a worker that runs `pkill node`.
process.title = `night-watch-keeper ${task.slug}`;
superviseTask(task).then(
  () => process.exit(0),
  (error) => {
    console.error(`${new Date().toISOString()} ${getErrorMessage(error)}`);
    process.exit(1);
  },
);
