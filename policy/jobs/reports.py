"""The life of a report: absent, writing, stable_candidate, finalized."""

from typing import Literal

from msgspec import Struct

from policy.jobs.verdicts import ConditionResult, failed, passed, unknown
from policy.reasons import Reason

REPORT_NAME = "report-final.md"
DRAFT_NAME = "report-final.md.tmp"
MANIFEST_NAME = "manifest.json"

Stage = Literal["absent", "writing", "stable_candidate", "finalized"]


class EffectClaim(Struct, frozen=True):
    require: str
    evidence: str


class Manifest(Struct, frozen=True, kw_only=True):
    format: int
    job_id: str
    attempt_id: int
    report: str
    report_sha256: str
    side_effects: tuple[EffectClaim, ...] = ()
    session: str | None = None
    """Stamped by `report finalize` from its environment."""


class Problem(Struct, frozen=True):
    reason: Reason
    sentence: str


class ReportFiles(Struct, frozen=True, omit_defaults=True):
    """What lies in a work folder now."""

    has_draft: bool = False
    sha256: str | None = None
    fingerprint: str | None = None
    """Changes with every rewrite of the report."""
    blank: bool = False
    manifest: Manifest | None = None
    seal: str | None = None
    """Changes with every rewrite of the manifest."""
    sealed_at: float | None = None
    problem: Problem | None = None
    draft_is_empty: bool = False


def names_attempt(manifest: Manifest, job_id: str, attempt_id: int) -> bool:
    return (manifest.job_id.lower(), manifest.attempt_id) == (job_id, attempt_id)


def why_not_sealed(files: ReportFiles, job_id: str, attempt_id: int) -> ConditionResult | None:
    """None when a manifest of this attempt names the report as it is now."""
    manifest = files.manifest
    if files.problem:
        return failed(files.problem.reason, files.problem.sentence)
    if files.has_draft:
        return failed("report_tmp", f"The report is still {DRAFT_NAME}, so it is half written or was never sealed.")
    if files.sha256 is None:
        return failed("report_absent", "There is no report yet.")
    if files.blank:
        return failed("report_empty", "The report is empty.")
    if manifest is None:
        return failed("no_manifest", "The report was never sealed, so nothing says that it is finished.")
    if not names_attempt(manifest, job_id, attempt_id):
        return failed("manifest_other_attempt", "The seal belongs to another job or attempt.")
    if manifest.report != REPORT_NAME:
        return failed("manifest_other_report", f"The seal is for a file other than {REPORT_NAME}.")
    if manifest.report_sha256.lower() != files.sha256:
        return failed("hash_mismatch", "The report was rewritten after it was sealed.")
    return None


def stability(unchanged_seconds: float | None, quiet_seconds: float) -> ConditionResult:
    if unchanged_seconds is None:
        return unknown("no_watcher", "The report is sealed, but no watcher is timing its quiet window.")
    if unchanged_seconds < quiet_seconds:
        return failed("report_settling", f"The report is sealed, and must now stay unchanged for {quiet_seconds:g} s.")
    return passed("finalized", "The report is sealed, matches its hash and has stayed unchanged.")


def stage(files: ReportFiles, finding: ConditionResult, unchanged_seconds: float | None, quiet_seconds: float) -> Stage:
    if finding.result == "pass":
        return "finalized"
    if files.has_draft:
        return "writing"
    if files.sha256 is None:
        return "absent"
    return "stable_candidate" if unchanged_seconds is not None and unchanged_seconds >= quiet_seconds else "writing"
