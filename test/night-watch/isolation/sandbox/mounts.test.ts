import { expect, test } from "vitest";
import { buildMounts, MAX_HOME_MOUNTS } from "../../../../src/night-watch/isolation/sandbox/mounts.ts";
import { isPathInside } from "../../../../src/util/paths.ts";

const HOME = "/home/u";
const AGENT = `${HOME}/.pi/agent`;
const TASK = `${AGENT}/night-watch/projects/p/t`;

const createFileEntry = (name, path = `${HOME}/${name}`) => ({ name, path, isDirectory: false });
const createDirectoryEntry = (name, path = `${HOME}/${name}`) => ({ name, path, isDirectory: true });
const DEFAULT_ENTRIES = [
  ...[".bashrc", "notes.txt"].map((name) => createFileEntry(name)),
  ...["Documents", "code", "go", ".ssh", ".cache", ".pi"].map((name) => createDirectoryEntry(name)),
];

function createPaths({ checkout = `${HOME}/code/app`, extraEntries = [], ...overrides } = {}) {
  return {
    home: HOME,
    homeEntries: [...DEFAULT_ENTRIES, ...extraEntries],
    tempDirectories: ["/tmp", "/run/user/1000"],
    toolDirectories: [],
    checkout,
    projectPaths: [`${checkout}/.git`, `${checkout}.t`, `${checkout}.t--verify`],
    piDirectories: [AGENT, `${HOME}/.pi/wake`],
    piReadOnlyPaths: [`${AGENT}/settings.json`, `${AGENT}/extensions`, `${AGENT}/night-watch`],
    writablePaths: [],
    processPaths: [`${checkout}.t`, `${TASK}/rounds/1/worker.session.jsonl`],
    ...overrides,
  };
}

/** A later mount hides an earlier one, as in the kernel. */
function isWritable(mounts, path) {
  return mounts.findLast((mount) => isPathInside(path.replace("~", HOME), mount.path)).isWritable;
}

const manyEntries = Array.from({ length: MAX_HOME_MOUNTS }, (_, index) => createFileEntry(`file-${index}`));

test.each([
  {
    name: "the system",
    readOnly: ["/etc/hosts", "/usr/local/bin/x", "/mnt/data/x", "/home/other/x"],
    writable: ["/tmp/x", "/run/user/1000/x"],
  },
  {
    name: "the home directory",
    readOnly: ["~/.bashrc", "~/notes.txt", "~/Documents/x", "~/.ssh/config"],
    writable: ["~/.cache/x", "~/go/pkg/x", "~/new-entry", "~/.new-tool/x", "~/Documents2"],
  },
  {
    name: "the worker",
    readOnly: ["~/code/app/x", "~/code/app/.git/HEAD", "~/code/sibling/x", "~/code/app.t--verify/x", "~/code/new"],
    writable: ["~/code/app.t/x"],
  },
  {
    name: "pi's directories",
    readOnly: [`${AGENT}/settings.json`, `${AGENT}/extensions/x.js`, `${TASK}/manifest.json`, `${TASK}/../other/x`],
    writable: [
      `${AGENT}/auth.json`,
      `${AGENT}/auth.json.lock`,
      `${TASK}/rounds/1/worker.session.jsonl`,
      "~/.pi/wake/s",
    ],
  },
  {
    name: "the criteria, with a checkout in the temporary directory",
    options: { checkout: "/tmp/app", processPaths: ["/tmp/app.t--verify"] },
    readOnly: ["/tmp/app/x", "/tmp/app.t/x"],
    writable: ["/tmp/app.t--verify/x", "/tmp/x"],
  },
  {
    name: "a checkout below the temporary directory",
    options: { checkout: "/tmp/work/app" },
    readOnly: ["/tmp/work/app/x", "/tmp/work/sibling/x"],
    writable: ["/tmp/work/app.t/x", "/tmp/x"],
  },
  {
    name: "a checkout in the home directory",
    options: { checkout: `${HOME}/app`, extraEntries: ["app", "app.t"].map((name) => createDirectoryEntry(name)) },
    readOnly: ["~/app/x", "~/code/x"],
    writable: ["~/app.t/x", "~/.cache/x", "~/new-entry"],
  },
  {
    name: "a checkout in a hidden directory",
    options: { checkout: `${HOME}/.cache/app` },
    readOnly: ["~/.cache/app/x", "~/.cache/sibling/x"],
    writable: ["~/.cache/app.t/x"],
  },
  {
    name: "a workspace in the state directory",
    options: { processPaths: [`${AGENT}/night-watch/worktrees/t`] },
    readOnly: [`${AGENT}/night-watch/worktrees/other/x`],
    writable: [`${AGENT}/night-watch/worktrees/t/x`],
  },
  {
    name: "an in-place task in a dotfiles repository",
    options: {
      processPaths: [`${HOME}/code/app`, `${HOME}/code/app/.git`],
      extraEntries: [createFileEntry(".zshrc", `${HOME}/code/app/zshrc`)],
      piReadOnlyPaths: [`${HOME}/code/app/pi-settings.json`],
    },
    readOnly: ["~/code/sibling/x"],
    writable: ["~/code/app/zshrc", "~/code/app/pi-settings.json", "~/code/app/.git/HEAD"],
  },
  {
    name: "symbolic links in the home directory",
    options: {
      extraEntries: [
        createFileEntry(".zshrc", `${HOME}/.dotfiles/zshrc`),
        createDirectoryEntry(".vim", `${HOME}/Documents/vim`),
        createDirectoryEntry(".config", `${HOME}/code/app/config`),
        createDirectoryEntry(".cargo", "/mnt/cargo"),
        createDirectoryEntry(".parent", "/home"),
        createDirectoryEntry("tmp", "/tmp"),
      ],
    },
    readOnly: ["~/.dotfiles/zshrc", "~/Documents/vim/x", "~/code/app/config/x", "/home/other/x"],
    writable: ["/mnt/cargo/x", "/tmp/x"],
  },
  {
    name: "tool directories",
    options: { toolDirectories: ["/usr/local/cargo", `${HOME}/code`, `${HOME}/code/app/target`] },
    readOnly: ["~/code/sibling/x", "~/code/app/target/x"],
    writable: ["/usr/local/cargo/registry"],
  },
  {
    name: "writablePaths",
    options: { writablePaths: [`${HOME}/code`, `${HOME}/.bashrc`, `${HOME}/Documents/out`, `${AGENT}/night-watch`] },
    readOnly: ["~/code/app/x", "~/Documents/x", `${TASK}/manifest.json`],
    writable: ["~/code/sibling/x", "~/.bashrc", "~/Documents/out/x"],
  },
  {
    name: "a home directory with too many entries",
    options: { extraEntries: manyEntries },
    readOnly: ["~/file-0", "~/.bashrc", "~/new-entry"],
    writable: ["~/.cache/x", "~/go/x", `${AGENT}/auth.json`],
  },
  {
    name: "the root directory as the home directory",
    options: { home: "/", homeEntries: [createDirectoryEntry("tmp", "/tmp")] },
    readOnly: ["/new-entry", "/etc/hosts"],
    writable: ["/tmp/x"],
  },
])("$name", ({ options, readOnly, writable }) => {
  const mounts = buildMounts(createPaths(options));
  expect([...readOnly, ...writable].filter((path) => isWritable(mounts, path))).toEqual(writable);
});

test("a path has no mount of its own if its parent's mount has the same mode", () => {
  const paths = buildMounts(createPaths({ extraEntries: manyEntries })).map(({ path }) => path);
  expect(paths.length).toBeLessThan(15);
  expect(paths).not.toContain(`${HOME}/code/app`);
});
