"""Holds what happened against what Reeve promises. Each promise yields its breaches."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class NodeHistory:
    drafts: list = field(default_factory=list)  # as Saboteur.drafts gives them
    stored: list = field(default_factory=list)  # its rows of the view runs
    jobs: dict = field(default_factory=dict)  # how the master says that each of its commands ended
    damaged: set = field(default_factory=set)  # the runs whose reports were damaged in the spool
    executed: list = field(default_factory=list)  # the job of each command that ran
    sightings: dict = field(default_factory=dict)  # each file's generations in turn; None for one that was partial
    converged: bool = False

    def runs(self):
        return {report["run"] for in_place, report in self.drafts if in_place and "command" not in report}

    def last_drafts(self, run):
        """A kill may have come between the last rename and the record of it."""
        own = [each for each in self.drafts if each[1]["run"] == run]
        return [report for _, report in own[-2:]]


def status_of(report):
    _, changed, failed, skipped = report["counts"]
    return "error" if report["error"] else "failed" if failed or skipped else "changed" if changed else "ok"


def each_report_is_stored_once(node):
    stored = Counter(row["run"] for row in node.stored)
    for run in node.runs() | stored.keys():
        if stored[run] != 1 and not (stored[run] == 0 and run in node.damaged):
            yield f"run {run} is stored {stored[run]} times"
    for in_place, report in node.drafts:
        ended_well = in_place and report.get("command", {}).get("exit") == 0
        if ended_well and node.jobs.get(report["job"], "ok") != "ok":
            yield f"the command of job {report['job']} ended well, and is stored as {node.jobs[report['job']]}"


def interruptions_are_reported(node):
    for row in node.stored:
        truths = [(status_of(report), report["error"]) for report in node.last_drafts(row["run"])]
        if (row["status"], row["error"]) not in truths:
            yield f"run {row['run']} is stored as {row['status']} ({row['error']}), and was {truths}"


def damage_is_reported(node):
    missing = node.damaged - {row["run"] for row in node.stored}
    if (told := sum(row["lost"] for row in node.stored)) < len(missing):
        yield f"{len(missing)} reports were lost to damage, and the master knows of {told}"


def no_job_runs_twice(node):
    begun = {(job, report["run"]) for in_place, report in node.drafts for job in jobs_of(report) if in_place}
    # A draft comes before the note that its job has begun, so one that was never replaced may have run nothing.
    ended = [job for job, run in begun if not node.last_drafts(run)[-1]["error"]]
    for jobs in node.executed, ended:
        yield from (f"job {job} ran {count} times" for job, count in Counter(jobs).items() if count > 1)


def jobs_of(report):
    return [job for job in (report["job"], *report.get("merged", [])) if job]


def no_node_goes_back(node):
    for path, sightings in node.sightings.items():
        whole = [each for each in sightings if each is not None]
        yield from (f"{path} went from generation {a} to {b}" for a, b in zip(whole, whole[1:], strict=False) if b < a)


def no_file_is_partial(node):
    yield from (f"{path} was seen partial" for path, sightings in node.sightings.items() if None in sightings)


def every_node_converges(node):
    if not node.converged:
        yield "it has not converged"


PROMISES = [
    each_report_is_stored_once,
    interruptions_are_reported,
    damage_is_reported,
    no_job_runs_twice,
    no_node_goes_back,
    no_file_is_partial,
    every_node_converges,
]


def breaches(histories):
    """(promise, node, what happened)"""
    return [(each.__name__, name, what) for each in PROMISES for name, node in histories.items() for what in each(node)]
