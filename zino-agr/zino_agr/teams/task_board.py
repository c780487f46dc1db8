"""The tool `tasks`: a team's list of work, in which a task may wait for earlier ones."""

from dataclasses import replace
from typing import Any

from zino_common import ops
from zino_common.api import Task, TeamState
from zino_common.errors import ZinoError
from zino_common.roles.children import LEAD

MAX_TASKS = 200


def act(team: TeamState, me: str, given: dict[str, Any]) -> ops.Action:
    tasks, number = team.tasks, int(given.get("number", 0))
    match given["action"]:
        case "add":
            task = _added(tasks, given.get("title"), list(map(int, given.get("after", []))))
            news = _news(team, me, [task] * (task.state == "ready"))
            return ops.Action(_line(task), task=task, letter=news)
        case "claim":
            return _claim(tasks, me, number)
        case "done" | "release":
            result = given.get("result", "") if given["action"] == "done" else None
            task, ready = _settled(tasks, me, number, result)
            news = _news(team, me, ready)
            return ops.Action(f"Noted. {news.text}" if news else "Noted.", task=task, letter=news)
    return ops.Action("\n".join(map(_line, tasks)) or "There are no tasks.")


def _added(tasks: list[Task], title: str | None, after: list[int]) -> Task:
    """It can depend only on earlier tasks, so there is no cycle."""
    if not title:
        raise ZinoError("bad_request", "a new task needs a `title`")
    if len(tasks) >= MAX_TASKS:
        raise ZinoError("too_large", f"a team has at most {MAX_TASKS} tasks")
    waits = [_numbered(tasks, number).state != "done" for number in after]
    return Task(len(tasks) + 1, title, after, "blocked" if any(waits) else "ready", None, None)


def _claim(tasks: list[Task], me: str, number: int) -> ops.Action:
    """That task, or else the first that is ready."""
    ready = (task for task in tasks if task.state == "ready")
    if (task := _numbered(tasks, number) if number else next(ready, None)) is None:
        return ops.Action("No task is ready. You are told when one is.")
    if task.state != "ready" and (task.state, task.member) != ("claimed", me):
        raise ZinoError("conflict", f"task {task.number} is {task.state}, not ready")
    task = replace(task, state="claimed", member=me)
    return ops.Action(_line(task), task=task)


def _settled(
    tasks: list[Task], me: str, number: int, result: str | None
) -> tuple[Task, list[Task]]:
    """The task finished, or with no result given up; and those that this makes ready."""
    task = _numbered(tasks, number)
    if task.state != "claimed" or me not in (task.member, LEAD):
        raise ZinoError("conflict", f"task {number} is not yours; claim it first")
    if result is None:
        return (task := replace(task, state="ready", member=None)), [task]
    done = {number, *(each.number for each in tasks if each.state == "done")}
    freed = (each for each in tasks if each.state == "blocked" and done.issuperset(each.after))
    return replace(task, state="done", result=result), [replace(t, state="ready") for t in freed]


def _news(team: TeamState, me: str, ready: list[Task]) -> ops.Letter | None:
    others = [member.name for member in team.members if member.name != me]
    text = "Ready to be claimed:\n" + "\n".join(map(_line, ready))
    return ops.Letter(others, text) if ready else None


def _numbered(tasks: list[Task], number: int) -> Task:
    if not 1 <= number <= len(tasks):
        raise ZinoError("not_found", f"there is no task {number}")
    return tasks[number - 1]


def _line(task: Task) -> str:
    after = f", after {task.after}" if task.after else ""
    whose = f" by {task.member}" if task.member else ""
    return f"{task.number}. {task.title} ({task.state}{whose}{after}) {task.result or ''}".strip()
