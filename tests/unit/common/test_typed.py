import jsonschema
import pytest

from zino_common import api
from zino_common.prompt.record import Call, Text, Turn
from zino_common.typed import Invalid, Source, decode, json_schema


def test_tagged_records_are_told_apart_and_null_means_the_default():
    steps = [{"kind": "text", "text": "a"}, {"kind": "call", "call_id": "1", "name": "n"}]
    data = {"turn_id": "t", "time": 1, "message": "m", "steps": steps, "usage": None, "new": 1}
    assert decode(Turn, data) == Turn("t", 1, "m", [Text("a"), Call("1", "n")])


@pytest.mark.parametrize(
    ("kind", "data", "complaint"),
    [
        (api.Search, {}, "query: is required"),
        (api.Search, {"query": "q", "limit": True}, "limit: must be a whole number"),
        (api.Search, {"query": "q", "limit": "5"}, "limit: must be a whole number"),
        (api.Search, {"query": "q", "limit": 0}, "limit: must be from 1 to 1000"),
        (api.AddMemories, {"items": [{"id": "a"}, {"id": []}]}, "items[1].id: must be a string"),
        (api.Ask, {"message": "m", "channel_id": "c" * 201}, "channel_id: is too long"),
    ],
)
def test_a_misfit_is_named_by_its_path_and_breaks_the_schema_too(kind, data, complaint):
    with pytest.raises(Invalid) as caught:
        decode(kind, data, Source.CLIENT)
    assert str(caught.value).startswith(complaint)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, json_schema(kind))


def test_a_required_field_may_be_null_only_where_its_type_says_so():
    data = {"name": "mem", "state": "absent", "pid": None, "problem": None, "address": None}
    assert vars(decode(api.ServiceStatus, data)) == data
    with pytest.raises(Invalid, match="name: is required"):
        decode(api.ServiceStatus, data | {"name": None})


@pytest.mark.parametrize("number", [float("nan"), float("inf"), 10**400])
def test_a_number_that_cannot_be_stored_is_refused(number):
    with pytest.raises(Invalid, match="out of range"):
        decode(api.MemoryItem, {"id": "a", "time": number})
