"""What holds only at a preset's own address, which no test may contact."""

from zino_common.settings import Model
from zino_rtr.route import Form, Route


def test_openai_itself_gets_native_calls_its_usual_key_and_its_own_limit(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-usual")

    def traits(**settings):
        route = Route("default", Model("gpt", **settings))
        return route.mode(route.form), route.key(), route.preset.output_limit

    assert traits() == ("native", "sk-usual", "max_completion_tokens")
    assert traits(base_url="http://127.0.0.1:1/v1") == ("inline", "", "max_tokens")


def test_requests_that_run_together_do_not_undo_each_others_lessons():
    route = Route("default", Model("gpt"))
    route.remember(Form().dropping("native"))
    route.remember(Form().dropping("temperature").dropping_once("thoughts"))
    assert route.form == Form().dropping("native", "temperature")
