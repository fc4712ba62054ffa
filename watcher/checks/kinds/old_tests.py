"""`old-tests`: the project's `test` check passes on the new source with the start point's test files."""

from watcher.checks.kinds import Kind

KIND = Kind(
    form="old-tests",
    accepts=lambda target: not target,
    instruction=lambda target: (
        "the tests as they are now must still pass on your code. You may add tests. If the task calls for changing "
        "what an existing test expects, begin your report with the reason"
    ),
    verify=lambda target, claim, workspace: workspace.old_tests(),
)
