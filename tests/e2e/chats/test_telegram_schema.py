"""Checks the stand-in against the Bot API's types, as aiogram has them from Telegram's manual."""

import ast
import json
import re

import pytest

from support.chats import YES
from support.servers import installed
from support.telegram import METHODS
from zino_bridge.service import Block

SCALARS = {"int": int, "str": str, "bool": bool, "float": float, "DateTime": int}
SCALARS |= {"InputFile": tuple, "True": bool}
pytestmark = pytest.mark.timeout(600)


class Schema:
    """Read from aiogram's source, which takes seconds to import."""

    def __init__(self):
        self._root = installed("aiogram==3.31.0", "--no-deps") / "aiogram"

    def fields(self, name):
        """The types that each field may have, and whether it is required."""
        found = {}
        for line in self._definition(name).body:
            if isinstance(line, ast.AnnAssign):
                default = ast.unparse(line.value) if line.value else "..."
                is_required = default == "..." or default.startswith("Field(...")
                found[line.target.id.replace("from_user", "from")] = (line.annotation, is_required)
        return found

    def result(self, method):
        return self._definition(method).bases[0].slice

    def _definition(self, name):
        file = re.sub("(?<=.)(?=[A-Z])", "_", name).lower() + ".py"
        tree = ast.parse(
            (self._root / ("types" if name[0].isupper() else "methods") / file).read_text()
        )
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef) and node.name.lower() == name.lower():
                return node
            if isinstance(node, ast.AnnAssign) and ast.unparse(node.target) == name:
                return node.value
        raise LookupError(name)

    def faults(self, value, kind, at=""):
        if isinstance(kind, ast.Constant) and isinstance(kind.value, str):
            kind = ast.parse(kind.value, mode="eval").body
        name = kind if isinstance(kind, str) else ast.unparse(kind)
        if isinstance(kind, ast.BinOp):
            return min((self.faults(value, k, at) for k in (kind.right, kind.left)), key=len)
        if name.startswith("Annotated["):
            return self.faults(value, kind.slice.elts[0], at)
        if name.startswith("list[") and isinstance(value, list):
            return [fault for item in value for fault in self.faults(item, kind.slice, at)]
        if name.startswith("Literal["):
            return [] if str(value).lower() in name.lower() else [f"{at} is not {name}"]
        if name.endswith(("Union", "MessageOrigin")):
            return self.faults(value, self._definition(name), at)
        if type(value) is SCALARS.get(name):
            return []
        if not isinstance(value, dict) or name in (*SCALARS, "None", "Default") or "[" in name:
            return [f"{at} is not {name}"] * 9  # Of a union, the nearest miss is reported.
        fields = self.fields(name)
        faults = [
            f"{at} lacks {k}" for k, (_, needed) in fields.items() if needed and k not in value
        ]
        for key, item in value.items():
            known = key in fields
            faults += (
                self.faults(item, fields[key][0], f"{at}.{key}") if known else [f"{at}.{key}?"]
            )
        return faults


@pytest.fixture(scope="module")
def schema():
    return Schema()


def everything(telegram, bot_api, folder):
    """Has the bridge make each kind of request, and people do each thing that they can."""
    ann, file = telegram.person, str(folder / "file")
    forum = ann.within(bot_api.group("supergroup", is_forum=True))
    message = telegram.tell(telegram.chat, "**a** [b](http://c.test)\n> `d`", YES)
    ann.press(ann.wait(), "Yes")
    ann.send_photo(b"\x89PNG", caption="a")
    ann.send_file("a", b"b")
    ann.forward("a")
    ann.say("a", reply_to=ann.wait())
    bot_api.migrate(bot_api.group(), ann)
    forum.say("a", topic=7)
    choice, photo, *_, in_topic = telegram.step()
    telegram.step()
    telegram.acknowledge(choice, "a")
    bot_api.fail("editMessageText", 400, "can't parse entities")
    telegram.settle(telegram.chat, message, [Block("verbatim", "a")], "key")
    telegram.download(photo.attachments[0], file)
    telegram.tell(in_topic.chat, "a")
    telegram.typing(in_topic.chat)
    for media_type in ("image/png", "text/plain"):
        telegram.upload(in_topic.chat, file, "a", media_type, "key")
    assert {method for method, *_ in bot_api.calls} == METHODS.keys()
    return bot_api.calls


def test_the_stand_in_takes_only_real_fields_and_needs_the_required_ones(schema):
    for method, ours in METHODS.items():
        real = schema.fields(method)
        assert {name.rstrip("!") for name in ours} <= real.keys(), method
        assert {f"{name}!" for name, (_, needed) in real.items() if needed} <= ours.keys(), method


def test_requests_and_answers_have_the_apis_types(schema, telegram, bot_api, tmp_path):
    for method, fields, result in everything(telegram, bot_api, tmp_path):
        assert not schema.faults(fields, method, method)
        assert not schema.faults(json.loads(json.dumps(result)), schema.result(method), method)


@pytest.mark.parametrize(
    "fields",
    [
        {"chat_id": 1},
        {"chat_id": 1, "text": 2},
        {"chat_id": 1, "text": "a", "colour": "red"},
        {"chat_id": 1, "text": "a", "reply_markup": {"inline_keyboard": [[{"label": "a"}]]}},
    ],
)
def test_both_the_check_and_the_stand_in_refuse_a_wrong_request(schema, bot_api, fields):
    assert schema.faults(fields, "sendMessage")
    fields = fields | {"chat_id": bot_api.person().chat["id"]}
    assert bot_api.serve(f"/bot{bot_api.token}/sendMessage", lambda: fields, None)[0] == 400
