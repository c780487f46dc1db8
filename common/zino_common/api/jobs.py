"""Jobs, and their runs."""

from dataclasses import field
from typing import Annotated, Literal

from ..config.settings import Name, Rule, Url
from ..lazy import dataclass
from ..typed import Shape
from ..wire.operation import Nothing, Op
from .authority import Approval, Decided, Denied, Grant
from .events import ToolDone, ToolStart
from .scope import Count, PlainName, Whose

JobText = Annotated[str, Shape(32_000, r"\S", "some text")]
JobOutcome = Literal[
    "running",
    "ok",
    "quiet",
    "failed",
    "missed",
    "skipped",
    "interrupted",
    "cancelled",
    "denied",
    "problem",
    "resolved",
]
JobEvent = Approval | Decided | Denied | ToolStart | ToolDone


@dataclass
class JobDefinition:
    """It is stored: add, never reshape. Without `cron`, `every` or `at`, it runs on demand."""

    message: JobText
    agent: Name | None = None
    workflow: Name | None = None
    """In place of an agent."""
    channel: Name | None = None
    """None stands for job-NAME."""
    project: Name | None = None
    model: Name | None = None
    cron: Name | None = None
    every: Name | None = None
    """Such as 90s, 1h30m or 7d."""
    at: Name | None = None
    """Once, such as 2030-01-31 09:00."""
    timezone: Name | None = None
    """For `cron` and `at`. None stands for the machine's."""
    catch_up: bool = False
    """Whether the last run that fell due while ZINO was down is made up for."""
    check: JobText | None = None
    """A script. The model is woken only if it fails, or its output has changed."""
    executor: Literal["bash", "python", "node"] = "bash"
    mail_to: list[str] = field(default_factory=list)
    webhook: Url | None = None
    rules: list[Rule] = field(default_factory=list)
    """`ask` and `deny` rules that narrow the policy, beside those of its owner."""
    chat: bool = False
    """Whether reports also go to its owner's paired chat accounts."""
    webhook_headers: dict[str, str] = field(default_factory=dict)
    webhook_template: Annotated[str, Shape(8000, r"\S", "some text")] | None = None
    """The body, in place of the usual JSON."""
    look: list[Annotated[str, Shape(4096, r"\S", "a call")]] = field(default_factory=list)
    """Such as `host_status show=disks`. Their results are the check's input, or stand for it."""
    alert: bool = False
    """Whether it tells of each problem once, and again when that is over."""


@dataclass
class OwnerRules:
    """A user's own `ask` and `deny` rules. It is stored: add, never reshape."""

    file: Annotated[str, Shape(4096, r"\S", "a path")]
    """Where they were read. An empty list clears only those that came from the same file."""
    rules: list[Rule] = field(default_factory=list)


@dataclass
class JobRun:
    """It is stored: add, never reshape."""

    run_id: str
    job: str
    owner: str
    trigger: Literal["schedule", "demand", "trial"]
    due: float
    outcome: JobOutcome = "running"
    text: str = ""
    """The result, or why there is none."""
    count: int = 1
    """Runs that were missed in a row share one record, whose `due` is the first's."""
    ended: float | None = None
    turn_id: str | None = None
    denied: list[str] = field(default_factory=list)
    undelivered: str | None = None
    """Why its report hasn't got everywhere."""
    plan_ids: list[str] = field(default_factory=list)
    """The plans that it proposed."""
    summary: str | None = None
    """What happened, in one line, where the outcome doesn't say it all."""
    held_back: bool = False
    """Whether it was left unreported, as it would have told nothing new."""


@dataclass
class Job:
    name: str
    owner: str
    definition: JobDefinition
    channel_id: str
    file: str | None
    paused: bool
    next_due: float | None
    last_run: JobRun | None
    grants: list[Grant]
    owner_rules: OwnerRules | None = None
    """They bind it as well as `definition.rules`."""
    problems: list[str] = field(default_factory=list)
    """Those that an alert has reported, and that aren't over."""


@dataclass
class Jobs:
    jobs: list[Job]
    problems: list[str]
    """For root: what is wrong in jobs/."""


@dataclass
class AddJob(Whose):
    name: PlainName
    definition: JobDefinition
    replace: bool = False
    """The job of that name keeps its runs, and loses its grants."""


@dataclass
class NamedJob(Whose):
    name: Name
    """Root may also give OWNER:NAME, or the name of any job in jobs/."""


@dataclass
class PauseJob(NamedJob):
    paused: bool = True


@dataclass
class RunJob(NamedJob):
    input: Annotated[str, Shape(256_000, "", "text")] | None = None
    """Added to the message, as outside content."""
    wait: bool = True
    """If false, `done` comes once the run is stored."""
    trial: bool = False
    """Wake the model whatever the check says, keep approvals for the job, and send nothing."""
    approvals: Literal["none", "client", "wait"] = "none"
    """Who answers in a trial. No other run asks."""
    check_only: bool = False
    """A trial with no model, whose `text` is what the check finds."""


@dataclass
class ListJobRuns(NamedJob):
    limit: Count = 20


@dataclass
class JobRuns:
    runs: list[JobRun]


JOBS = Op("job.list", Whose, Jobs, "Your jobs; for root, everyone's.")
JOB_SHOW = Op("job.show", NamedJob, Job, "One job, with its grants and its last run.")
JOB_ADD = Op("job.add", AddJob, Job, "Make a job.")
JOB_REMOVE = Op("job.remove", NamedJob, Nothing, "Remove it, with its runs and grants.")
JOB_PAUSE = Op("job.pause", PauseJob, Job, "Stop or restart its schedule.")
JOB_RUN = Op(
    "job.run",
    RunJob,
    JobRun,
    "Run it now. See the result's `outcome`.",
    events=JobEvent,
    seconds=None,
)
JOB_FOLLOW_RULES = Op("job.follow_rules", OwnerRules, Nothing, "Your own rules, for your jobs.")
JOB_RUNS = Op("job.runs", ListJobRuns, JobRuns, "Its latest runs, oldest first.")
