// Adds our reporter to `node --test`, and notices a test file whose process is ended early.
const { spawnSync } = require("node:child_process");
const { isMainThread } = require("node:worker_threads");
const { endJournal, keepHookFromChildren, openJournal } = require("./journal.cjs");

// Node has read its options by now, so it is started again. Each reporter needs a destination, once there are two.
function restartWithReporter() {
  const given = `${process.env.NODE_OPTIONS} ${process.execArgv.join(" ")}`;
  const options = [
    ...process.execArgv.filter((word) => word !== "--watch"),
    ...(/--test-reporter[= ]/.test(given) ? [] : ["--test-reporter=spec"]),
    ...(/--test-reporter-destination/.test(given) ? [] : ["--test-reporter-destination=stdout"]),
    `--test-reporter=${require("node:url").pathToFileURL(require.resolve("./node-reporter.cjs"))}`,
    "--test-reporter-destination=stdout",
  ];
  const env = { ...process.env, PANEWATCH_JOURNAL: openJournal() };
  const { status } = spawnSync(process.execPath, [...options, ...process.argv.slice(1)], { env, stdio: "inherit" });
  // With this option, Node does not wait for a reporter to finish.
  if (status !== null && options.includes("--test-force-exit")) endJournal(env.PANEWATCH_JOURNAL);
  process.exit(status ?? 1);
}

// Node calls a file passed if its process exits with 0. Only Node and the test file itself may end that process.
function recordEnd() {
  const journal = openJournal();
  const exit = process.exit;
  const file = require("node:fs").realpathSync(process.argv[1]);
  const callers = ["node:internal/test_runner", `${file}:`, `${require("node:url").pathToFileURL(file)}:`];
  let mayEnd = false;
  process.on("beforeExit", () => (mayEnd = true));
  process.exit = (...code) => {
    const caller = String(new Error().stack).split("\n")[2] ?? "";
    mayEnd = callers.some((name) => caller.includes(name));
    return exit.apply(process, code);
  };
  process.on("exit", () => mayEnd && endJournal(journal));
}

if (isMainThread && process.env.NODE_TEST_CONTEXT) {
  keepHookFromChildren();
  recordEnd();
} else if (isMainThread && process.execArgv.includes("--test")) {
  if (!process.execArgv.some((word) => word.endsWith("/node-reporter.cjs"))) restartWithReporter();
}
