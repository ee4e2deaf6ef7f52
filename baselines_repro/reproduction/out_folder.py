"""The folder of one suite's jobs, and the report that is written at its top."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path

from baselines_repro.core import settings as check
from baselines_repro.core.errors import UsageError
from baselines_repro.reproduction import jobs, tables
from baselines_repro.reproduction.report import Report, build_report
from baselines_repro.reproduction.suite import Suite

PAGE, _PLANNED = "report.html", "planned.json"


def all_jobs(
    suite: Suite, out: Path, planned: Sequence[jobs.Job] = (), most_timesteps: int | None = None
) -> list[jobs.Job]:
    """Those planned and any others in the folder, since every seed counts. Another suite's or budget's are refused."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"{out} is a file. Give --out a folder.")
    earlier = jobs.read_json(out / "report.json")
    if earlier is not None and not (isinstance(earlier, dict) and earlier.get("suite") == suite.name):
        raise UsageError(f"{out} holds a report.json that is not of {suite.name}. Give --out another folder.")
    for name in ("report.csv", "report.tex", PAGE):
        if earlier is None and (out / name).exists():  # A report's JSON is written first.
            raise UsageError(f"{out / name} is from no report, and would be overwritten. Move it away, and run again.")
    begun = [job for row in suite.rows for job in jobs.begun_jobs(row, out, most_timesteps)]
    for job in begun:
        job.refuse_another()
    return list({job.folder: job for job in (*begun, *planned)}.values())


def with_planned_seeds(suite: Suite, out: Path, asked: int | None) -> Suite:
    """With the number of seeds that count. Once a job has begun, neither `asked` nor the suite's file changes it."""
    if not any(jobs.begun_jobs(row, out) for row in suite.rows):
        return dataclasses.replace(suite, seeds=max(suite.seeds, asked or 0))
    recorded = (jobs.read_json(out / _PLANNED) or {}).get("seeds", suite.seeds)
    return dataclasses.replace(suite, seeds=check.count(f"The seeds in {out / _PLANNED}", recorded))


def record_planned_seeds(suite: Suite, out: Path) -> None:
    jobs.write_text(out / _PLANNED, json.dumps({"seeds": suite.seeds}))


def write_report(suite: Suite, found: Sequence[jobs.Job], out: Path) -> Report:
    from baselines_repro.reproduction.page import as_html  # matplotlib takes a second to import.

    report = build_report(suite, [job.record for job in found])
    jobs.write_text(out / "report.json", f"{json.dumps(report, indent=1)}\n")
    for name, view in {"report.csv": tables.as_csv, "report.tex": tables.as_latex, PAGE: as_html}.items():
        jobs.write_text(out / name, view(report))
    return report
