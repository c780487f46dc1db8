"""Gives a task to ZINO, and gathers what came of it."""

import base64
import json
import shutil
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from . import EvalError, training
from .confinement import MAX_FILES, is_work, read_folder, write_folder
from .daemon import Daemon, Event
from .outcome import Job, Outcome, Step
from .task import Task
from .user import User, cancel_all

# These say nothing about the model or the prompt.
_BROKEN = {"model_unreachable", "daemon_unreachable", "no_model", "config", "sandbox", "usage"}


class Zino:
    def __init__(self, daemon: Daemon, scratch: Path, seconds: float) -> None:
        self._daemon = daemon
        # The same for every task, since with --here the prompt names it.
        self._folder = scratch / "project"
        self._seconds = seconds

    def attempt(self, task: Task) -> Outcome:
        channels = [f"{task.name}.before", task.name][-len(task.messages) :]
        # An attempt that was interrupted may have left notes in its project.
        project = f"{task.name}-{uuid.uuid4().hex[:8]}"
        self._prepare(task, channels)
        outcome, spent, began = Outcome(), self._usage(), time.time()
        user = User(self._daemon, time.monotonic() + self._seconds)
        for channel, message in zip(channels, task.messages, strict=True):
            arguments = ["--channel", channel, "--project", project, *_options(task), "--", message]
            done = user.ask(arguments, self._folder, task.piped)
            if done.get("code") in _BROKEN:
                raise EvalError(done["message"])
            outcome.answers.append(done.get("full_text", ""))
            outcome.steps += self._steps(channel)
            outcome.stopped = f"no end in {self._seconds:g} s" if user.timed_out else _stop(done)
            if outcome.stopped:
                break
        outcome.seconds = round(time.time() - began, 1)
        outcome.steps += user.decisions
        outcome.jobs = [_job(job, began) for job in self._daemon.listed("job.list", "jobs")]
        self._quieten()
        outcome.model_calls, outcome.prompt_tokens, outcome.cached_tokens = (
            now - before for now, before in zip(self._usage(), spent, strict=True)
        )
        outcome.memories = self._memories(project)
        files = read_folder(self._folder) if task.kind == "here" else self._workspace(task.name)
        outcome.note_files(task.files | ({"stdin.txt": task.piped} if task.piped else {}), files)
        # A second message is answered from recalled memories, which an export doesn't hold.
        outcome.conversation = training.conversation(
            self._daemon, channels[0], self._folder, here=task.kind == "here"
        )
        return outcome

    def _prepare(self, task: Task, channels: list[str]) -> None:
        self._quieten()
        for channel in channels:
            self._daemon.events("channel.delete", channel_id=channel)
        shutil.rmtree(self._folder, ignore_errors=True)
        write_folder(self._folder, task.files)
        for job in task.jobs:
            definition = {"message": job.message, "cron": job.cron, "every": job.every}
            self._daemon.events("job.add", name=job.name, definition=definition)

    def _quieten(self) -> None:
        for job in self._daemon.listed("job.list", "jobs"):
            self._daemon.events("job.remove", name=job["name"])
        cancel_all(self._daemon)
        # The next task's job may get the same name, and so the same channel.
        for channel in self._daemon.listed("channel.list", "channels"):
            if channel["channel_id"].startswith("job-"):
                self._daemon.events("channel.delete", channel_id=channel["channel_id"])

    def _usage(self) -> tuple[int, int, int]:
        """All of the daemon's, so that sub-agents, trials and side calls count too."""
        total = self._daemon.events("usage.report")[-1]["total"]
        return total["calls"], total["input_tokens"], total["cached_tokens"]

    def _steps(self, channel: str) -> Iterator[Step]:
        for turn in self._daemon.events("channel.history", channel_id=channel)[:-1]:
            yield Step("message", turn["message"])
            tools = {}
            for step in turn["steps"]:
                match step["kind"]:
                    case "call":
                        tools[step["call_id"]] = step["name"]
                        text = step.get("raw") or json.dumps(step["arguments"], ensure_ascii=False)
                        yield Step("call", text, step["name"], not step.get("problem"))
                    case "result":
                        yield Step(
                            "result", step["text"], tools.get(step["call_id"], ""), step["ok"]
                        )
                    case "interjection":
                        yield Step("interjection", step["text"], step["sender"])
                    case _ if step.get("text", "").strip():
                        yield Step("text", step["text"])

    def _memories(self, project: str) -> list[str]:
        listed = self._daemon.listed
        facts = listed("memory.list", "results", project=project, kinds=["fact", "solution"])
        versions = listed("rule.list", "versions", project=project)
        return [
            *(f"{fact['user']} {fact['assistant']}".strip() for fact in facts),
            *listed("note.list", "notes", project=project),
            *(versions[0]["rules"] if versions else []),
        ]

    def _workspace(self, channel: str) -> dict[str, str]:
        files = {}
        listed = self._daemon.listed("file.list", "files", channel_id=channel)
        for file in [each for each in listed if is_work(each["path"], each["size"])][:MAX_FILES]:
            try:
                pieces = self._daemon.events("file.get", channel_id=channel, path=file["path"])
            except EvalError:
                continue  # A link or the like, which a user couldn't fetch either.
            data = b"".join(base64.b64decode(piece["data"]) for piece in pieces[:-1])
            files[file["path"]] = data.decode(errors="replace")
        return files


def _options(task: Task) -> list[str]:
    return ["--here"] if task.kind == "here" else [f"--attach={name}" for name in task.files]


def _stop(done: Event) -> str | None:
    if "code" in done:
        return f"the turn failed with {done['code']}: {done['message']}"
    return None if done["stop_reason"] == "answer" else f"stopped by {done['stop_reason']}"


def _job(job: Event, began: float) -> Job:
    wanted = job["definition"]
    ahead = job["next_due"] - began if wanted.get("at") and job["next_due"] else None
    return Job(job["name"], wanted["message"], wanted.get("cron"), wanted.get("every"), ahead)
