"""A model that answers from the request's content alone, so any request may come twice."""

import re

from support.model import bash, call, text_of

KINDS = ("shell", "shell", "delegate", "approval", "lent", "mail")
ADDRESS = "me@example.org"


def message(number, kind):
    return f"Do job-{number}-{kind} now."


def replies(number, kind):
    """Each as its text and its call. Whatever comes of a call, the model never repeats it."""

    def effect(name):
        file = f"effects-{number}"
        return f"echo effect-{number}-{name} >> {file}; sleep 0.1; cat {file}"

    second = {
        "delegate": call("delegate", task=message(number, "child")),
        "approval": call("python", code=f"import os\nos.system({effect('approved')!r})"),
        "lent": call("jot", text=f"effect-{number}-lent"),
        "mail": call("mail", to=[ADDRESS], subject=f"effect-{number}-sent", text="Hello."),
    }
    calls = [] if kind == "report" else [bash(effect(kind))]
    if kind not in ("child", "report"):
        calls.append(second.get(kind) or bash(effect("again")))
    steps = [(f"Step {n} of {number}.\n", each) for n, each in enumerate(calls)]
    return [*steps, (f"That was all of {number}, and it took {len(calls)} calls.", "")]


class Script:
    def __init__(self):
        self.results = set()
        """Every (job, kind, step, text) that the model was told."""

    def __call__(self, body):
        messages = body["messages"]
        if "<tool_call>" not in text_of(messages[0]):
            return "Nothing."  # A summary, or facts for the memory.
        last = max(n for n, each in enumerate(messages) if each["role"] == "user")
        number, kind = re.findall(r"Do job-(\d+)-(\w+) now", text_of(messages[last]))[-1]
        since = "".join(map(text_of, messages[last + 1 :]))
        results = re.findall(r"<tool_response>(.*?)</tool_response>", since, re.DOTALL)
        self.results |= {(int(number), kind, *each) for each in enumerate(results)}
        return "".join(replies(number, kind)[len(results)])
