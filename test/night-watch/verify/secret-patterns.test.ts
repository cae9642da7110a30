import { expect, onTestFinished, test } from "vitest";
import {
  extractEnvironmentSecrets,
  extractFileSecrets,
  isPrivateFile,
} from "../../../src/night-watch/verify/secret-patterns.ts";

const HEX = "4f9a77c14f9a77c14f9a77c1";
const KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcw";

test.each([
  [".env", "API_KEY=%", "sk-live-4f9a77c1"],
  [".env", "DB_PASSWORD=%", "correcthorsebatt"],
  [".env", "export DB_PASS='%'\r\n", "PurpleMonkeyDish"],
  [".env", "DB_PASSWORD=% # comment", "Xk9#m&P2q"],
  [".env", "DB_PW=%", "hunter2x9long"],
  [".env", "SECRET_KEY_BASE=%", "Zq8-x7_Lp2-9sKd"],
  [".env", "STRIPE=%", "sk_live_51HxYzAbCdEfGh123456"],
  [".env", "ALGOLIA=%", HEX],
  [".env", "DB=postgres://app:%@db/app", "hunter2/x9long"],
  [".env", "DB=postgres://app:%@db/app", "hunter2x9"],
  [".env", "SENTRY_DSN=https://%@example.com/7", "4f9a77c14f9a77c1"],
  [".env", "ALERTS=https://hooks.example.com/T0/B0/%", "x9Yz8Wv7Ut6Sr5Qp4On3Ml2K"],
  [".npmrc", "//example.com/:_authToken=%", HEX],
  [".netrc", "machine example.com login me password %", "hunter2x9long"],
  [".pgpass", "db:5432:app:me:%", "hunter2x9long"],
  ["secrets.yml", "algolia: %", HEX],
  ["id_rsa", "%\n", KEY_LINE],
  ["service-account.json", '{"private_key":"-----BEGIN PRIVATE KEY-----\\n%\\n-----END"}', KEY_LINE],
  ["local.settings.json", '{"Values":{"StripeKey":"%"}}', "sk-live-4f9a77c1"],
  ["appsettings.json", '{"Db":"Server=db;Password=%;Pooling=true"}', "hunter2x9long"],
  ["config.json", '{ "token": "%", "id": 7 }', "a1/b2+c3=d4e5"],
  ["config/local.yaml", "db:\n  password: %\n", "correcthorsebatt"],
  ["settings.xml", "<password>%</password>", "hunter2x9long"],
  ["app.config", '<add key="ApiKey" value="%"/>', HEX],
  ["local_settings.py", "SECRET_KEY = '%'", "Zq8-x7_Lp2-9sKd"],
  ["debug.log", "GET / Authorization: Bearer %", HEX],
])("%s with %j yields %s", (path, template, secret) => {
  expect(extractFileSecrets(path, 0o644, template.replace("%", secret))).toEqual([secret]);
});

test.each([
  [".env", "TOKENIZER=cl100k_base_v2\nJWT_KEY_ALGORITHM=RSA-OAEP-256\nMODEL=claude-sonnet-4-5-20250929"],
  [".env", "# TOKEN: base64url encoded"],
  [".env", "DB_PASSWORD=postgres\nA_PASSWORD=password123\nDB=postgres://postgres:postgres@db/app"],
  [".env", "API_KEY=your-api-key-here\nTOKEN=${GITHUB_TOKEN}\nSECRET=<insert-a-value>\nPASS=changeme-please"],
  [".env", "KEY_PATH=./certs/key1.pem\nPRIVATE_KEY=/run/secrets/signing\nTOKEN_URL=https://example.com/v2/token"],
  [".env", `CONTRACT=0x5FbDB2315678afecb367f032d93F642f64180aa3\nCOMMIT_SHA=${HEX}`],
  [".npmrc", "registry=https://example.com/a1b2c3d4e5f6a7b8c9d0e1f2/npm/"],
  ["ca.pem", `-----BEGIN CERTIFICATE-----\n${KEY_LINE}\n-----END`],
  ["design-tokens.json", '{"token":"color-primary-500","colorToken":"#1a2b3c4d","bgToken":"{color.gray.100}"}'],
  ["dist/index.js", `token = readToken2(a1); ({ password: "passwordFieldLabel", key: "${HEX}" })`],
  ["cache.json", `{"key":"${HEX}","cacheKey":"${HEX}","integrity":"${KEY_LINE}"}`],
  ["package.json", '{"credential-provider":"^3.972.82","token-plan":"model-v2.6-pro"}'],
  ["dist/chunk.js", "var TOKEN_LIFETIME=1440*60*1e3;"],
  ["server.log", `request_id=${HEX} key=${HEX}\n${KEY_LINE}`],
  ["rows.csv", `id,key\n${HEX},${KEY_LINE}\n${KEY_LINE}`],
])("%s with %j yields no secret", (path, text) => {
  expect(extractFileSecrets(path, 0o644, text)).toEqual([]);
});

test.each([
  [".env.local", 0o644, 0o022, true],
  ["certs/server.key", 0o644, 0o022, true],
  [".aws/config", 0o644, 0o022, true],
  ["notes.txt", 0o600, 0o022, true],
  ["notes.txt", 0o600, 0o077, false],
  [".env.example", 0o644, 0o022, false],
  ["design-tokens.json", 0o644, 0o022, false],
  ["src/tokens.ts", 0o644, 0o022, false],
  ["node_modules/a/test.pem", 0o600, 0o022, false],
])("%s with mode %i and umask %i is private: %s", (path, mode, umask, expected) => {
  const originalUmask = process.umask(umask);
  onTestFinished(() => process.umask(originalUmask));
  expect(isPrivateFile(path, mode)).toBe(expected);
});

test.each([
  [{ STRIPE_API_KEY: HEX, GITHUB_TOKEN: HEX }, [HEX]],
  [{ PGPASSWORD: "correcthorsebatt" }, ["correcthorsebatt"]],
  [{ DATABASE_URL: "postgres://app:hunter2x9@db/app" }, ["hunter2x9"]],
  [{ DEPLOY: `-----BEGIN PRIVATE KEY-----\n${KEY_LINE}\n` }, [KEY_LINE]],
  [{ PWD: "/tmp/a1b2c3d4", SSH_AUTH_SOCK: "/tmp/ssh-X9z/agent.1", GITHUB_SHA: HEX, TOKEN: undefined }, []],
  [{ PGPASSWORD: "postgres", MAX_TOKENS: "10000000", GIT_CONFIG_KEY_0: "safe.directory" }, []],
])("the environment %j yields %j", (env, expected) => {
  expect(extractEnvironmentSecrets(env)).toEqual(expected);
});

test.each(["a", "A", " ", "key=", "a=", "a=;", 'key="', "://a:", "hook", "password ", "a1", "\\"])(
  "a 256 KB line that repeats %j is scanned in linear time",
  (unit) => {
    const line = unit.repeat(2 ** 18 / unit.length);
    const startUsage = process.cpuUsage();
    for (const text of [line, `password=${line}`]) extractFileSecrets(".env", 0o600, text);
    expect(process.cpuUsage(startUsage).user).toBeLessThan(2_000_000);
  },
);
