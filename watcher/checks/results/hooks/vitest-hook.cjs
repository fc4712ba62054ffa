// Adds our reporter to vitest, and takes it out of watch mode.
const { addOptions, hasOption, keepHookFromChildren, openJournal, scriptMatches } = require("./journal.cjs");

const runsNoTests = /^(--version|--help|--clearCache|-v|-h)$/;

if (scriptMatches(/\/vitest\/vitest\.mjs$/) && !hasOption(runsNoTests) && process.argv[2] !== "list") {
  keepHookFromChildren();
  process.env.PANEWATCH_JOURNAL = openJournal();
  process.argv = process.argv.filter((word) => !/^(--watch|-w)(=|$)/.test(word));
  if (["watch", "dev"].includes(process.argv[2])) process.argv[2] = "run";
  if (!hasOption(/^--run$/)) addOptions("--run");
  if (!hasOption(/^--reporter\b/)) addOptions("--reporter=default");
  addOptions(`--reporter=${require.resolve("./vitest-reporter.mjs")}`);
}
