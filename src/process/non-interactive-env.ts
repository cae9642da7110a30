// A tool's own variable takes precedence over both EDITOR and the tool's configuration, so each one is set.
const EDITOR_VARIABLES = [
  "EDITOR",
  "VISUAL",
  "GIT_EDITOR",
  "GIT_SEQUENCE_EDITOR",
  "GH_EDITOR",
  "HGEDITOR",
  "JJ_EDITOR",
];
const PAGER_VARIABLES = ["PAGER", "MANPAGER", "GIT_PAGER", "GH_PAGER", "AWS_PAGER", "SYSTEMD_PAGER"];

const PROMPT_OVERRIDES: NodeJS.ProcessEnv = {
  GIT_TERMINAL_PROMPT: "0",
  // An empty value also disables `core.askPass`. Credential helpers and agents still work.
  GIT_ASKPASS: "",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
  SUDO_ASKPASS: undefined,
  // gpg would prompt for a passphrase on the user's terminal.
  GPG_TTY: undefined,
  GH_PROMPT_DISABLED: "1",
  PIP_NO_INPUT: "1",
  DEBIAN_FRONTEND: "noninteractive",
};

/** Returns `env` with overrides so that editors exit immediately, pagers print, and prompts fail. */
export function buildNonInteractiveEnv(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const editors = EDITOR_VARIABLES.map((name) => [name, "true"]);
  const pagers = PAGER_VARIABLES.map((name) => [name, "cat"]);
  return { ...env, ...Object.fromEntries([...editors, ...pagers]), ...PROMPT_OVERRIDES };
}
