"""The worker's side of a report: rename, hash, collect evidence, stamp the session, write the manifest.

It may run in a sandbox, so it uses no network and runs no declared command.
"""

import os

import msgspec

from policy.jobs.record import FORMAT
from policy.jobs.reports import DRAFT_NAME, MANIFEST_NAME, REPORT_NAME, EffectClaim, Manifest
from shadow.disk import sync
from watcher.checks.requirements import claims
from watcher.errors import BadInput
from watcher.files import storage
from watcher.registry.workfolder import MAX_REPORT_BYTES, WorkFolder
from watcher.reports.stabiliser import digest


def seal(work_dir: str) -> Manifest:
    """Nothing is changed unless all of it can be done."""
    with WorkFolder(work_dir) as folder:
        attempt_info = folder.attempt_info()
        name = _report_name(folder, work_dir)
        evidence = tuple(EffectClaim(*claim) for claim in claims(attempt_info.require, attempt_info.cwd).items())
        with folder.reading(name, MAX_REPORT_BYTES) as file, storage("seal", f"{work_dir}/{name}"):
            report = digest(file)
            if report.blank:
                raise BadInput(f"{work_dir}/{name} is empty. Write the report, then seal it.")
            sync(file.fileno())
            os.replace(name, REPORT_NAME, src_dir_fd=folder.fd, dst_dir_fd=folder.fd)
        manifest = Manifest(
            format=FORMAT,
            job_id=attempt_info.job_id,
            attempt_id=attempt_info.attempt_id,
            report=REPORT_NAME,
            report_sha256=report.sha256,
            side_effects=evidence,
            session=os.environ.get(attempt_info.session_env or ""),
        )
        folder.write(MANIFEST_NAME, msgspec.json.encode(manifest) + b"\n")
    return manifest


def _report_name(folder: WorkFolder, work_dir: str) -> str:
    """The draft; else the report itself, which a worker may have written in place or sealed before."""
    draft, report = (folder.status(name, MAX_REPORT_BYTES) for name in (DRAFT_NAME, REPORT_NAME))
    if draft is None and report is None:
        raise BadInput(f"there is no report to seal. Write it to {work_dir}/{DRAFT_NAME} first.")
    if draft and report and report.st_size and report.st_mtime_ns > draft.st_ctime_ns:
        raise BadInput(
            f"{REPORT_NAME} is newer than the draft, which would replace it. "
            f"Write the whole report to {work_dir}/{DRAFT_NAME} once more, then seal again."
        )
    return DRAFT_NAME if draft else REPORT_NAME
