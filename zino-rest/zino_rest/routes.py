"""Every route, and the operation that it stands for. Public: docs/rest.md. Add, never reshape."""

from typing import Any

from zino_common import api
from zino_common.wire.operation import Nothing, Op

from . import completions, relay, sessions
from .chat_request import ChatRequest
from .events import EVENTS
from .route import Route, Style

# Where a route's shapes are not an operation's own, these describe them.
_LOG_IN = Op("session.begin", sessions.Credentials, sessions.Session, "Trade a token for a cookie.")
_WHO = Op("session.show", Nothing, sessions.Session, "Whom the token or cookie stands for.")
_LOG_OUT = Op("session.end", Nothing, Nothing, "Make the cookie void.")
_COMPLETE = Op("chat.complete", ChatRequest, completions.Completion, "A turn, in OpenAI's format.")
_MODELS = Op("chat.models", Nothing, completions.Models, "The agents, in OpenAI's format.")
_MODEL = Op("chat.model", completions.ModelId, completions.Model, "One agent.")
_HOOK = Op("job.hook", api.NamedJob, relay.HookResult, "Start a job, with the body as its input.")
_HISTORY = Op(api.HISTORY.name, api.ListHistory, relay.History, api.HISTORY.summary)


def _route(line: str, op: Op[Any, Any], style: Style = relay.PLAIN, **fixed: object) -> Route:
    method, path = line.split()
    return Route(method, f"/v1{path}", op, style, fixed)


ROUTES = [
    _route("POST /session", _LOG_IN, sessions.BEGIN),
    _route("GET /session", _WHO, sessions.SHOW),
    _route("DELETE /session", _LOG_OUT, sessions.END),
    _route("POST /chat/completions", _COMPLETE, completions.COMPLETE),
    _route("GET /models", _MODELS, completions.MODELS),
    _route("GET /models/{model}", _MODEL, completions.MODEL),
    _route("POST /turns", api.START, relay.START),
    _route("GET /turns", api.RUNNING),
    _route("GET /turns/{turn_id}/events", api.FOLLOW, EVENTS),
    _route("POST /turns/{turn_id}/cancel", api.CANCEL),
    _route("POST /turns/{turn_id}/steer", api.STEER),
    _route("GET /channels", api.CHANNELS),
    _route("GET /search", api.CHANNEL_SEARCH),
    _route("DELETE /channels/{channel_id}", api.CHANNEL_DELETE),
    _route("GET /channels/{channel_id}/history", _HISTORY, relay.HISTORY),
    _route("GET /channels/{channel_id}/events", api.WATCH, EVENTS),
    _route("POST /channels/{channel_id}/rename", api.RENAME),
    _route("POST /channels/{channel_id}/fork", api.FORK),
    _route("POST /channels/{channel_id}/compact", api.COMPACT),
    _route("POST /channels/{channel_id}/unmark", api.UNMARK),
    _route("GET /channels/{channel_id}/diff", api.DIFF),
    _route("POST /channels/{channel_id}/undo", api.UNDO),
    _route("GET /channels/{channel_id}/files", api.FILE_LIST),
    _route("GET /channels/{channel_id}/file", api.FILE_GET, relay.DOWNLOAD),
    _route("PUT /channels/{channel_id}/file", api.FILE_PUT, relay.UPLOAD),
    _route("GET /approvals", api.APPROVALS),
    _route("POST /approvals/{approval_id}", api.DECIDE),
    _route("GET /grants", api.GRANTS),
    _route("POST /grants", api.GRANT),
    _route("DELETE /grants/{grant_id}", api.REVOKE),
    _route("GET /memories", api.MEMORY_LIST),
    _route("POST /memories", api.MEMORY_SAVE),
    _route("DELETE /memories", api.MEMORY_DELETE),
    _route("GET /memories/search", api.MEMORY_SEARCH),
    _route("POST /memories/exchanges", api.MEMORY_ADD),
    _route("POST /memories/forget", api.MEMORY_FORGET),
    _route("POST /memories/forget/preview", api.PREVIEW_FORGET),
    _route("POST /memories/edit", api.MEMORY_EDIT),
    _route("GET /projects", api.PROJECTS),
    _route("DELETE /projects/{project}", api.PROJECT_DELETE),
    _route("POST /projects/{project}/rename", api.PROJECT_RENAME),
    _route("GET /notes", api.NOTE_LIST),
    _route("PUT /notes/{note_id}", api.NOTE_EDIT),
    _route("POST /notes", api.NOTE_ADD),
    _route("DELETE /notes", api.NOTE_REMOVE),
    _route("GET /rules", api.RULE_LIST),
    _route("POST /rules", api.RULE_ADD),
    _route("PUT /rules/{rule_id}", api.RULE_EDIT),
    _route("DELETE /rules", api.RULE_REMOVE),
    _route("POST /rules/revert", api.RULE_REVERT),
    _route("GET /knowledge", api.KNOWLEDGE_LIST),
    _route("PUT /knowledge", api.KNOWLEDGE_ADD, relay.UPLOAD),
    _route("DELETE /knowledge", api.KNOWLEDGE_REMOVE),
    _route("GET /jobs", api.JOBS),
    _route("POST /jobs", api.JOB_ADD),
    _route("GET /jobs/{name}", api.JOB_SHOW),
    _route("DELETE /jobs/{name}", api.JOB_REMOVE),
    _route("POST /jobs/{name}/pause", api.JOB_PAUSE),
    _route("GET /jobs/{name}/runs", api.JOB_RUNS),
    _route("POST /jobs/{name}/runs", api.JOB_RUN),
    _route("POST /hooks/{name}", _HOOK, relay.HOOK),
    _route("GET /agents", api.ROLE_LIST, kind="agent"),
    _route("GET /skills", api.ROLE_LIST, kind="skill"),
    _route("GET /providers", api.MODELS),
    _route("GET /usage", api.USAGE),
    _route("GET /status", api.STATUS),
    _route("POST /checks", api.CHECK),
    _route("GET /preferences", api.PREFERENCE_GET),
    _route("PUT /preferences", api.PREFERENCE_SET),
]
