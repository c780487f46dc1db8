"""An administrator's extensions, instruments and tools, beginning with those in the docs."""

import json
import re
import shutil

import pytest

from support import CHECKOUT
from support.model import Model, bash, call, text_of
from support.zino import Zino, eventually

DOCS = CHECKOUT / "docs"
QUESTION = "What is the netmask and broadcast address of this subnet: 10.1.2.0/23?"


def examples(page):
    """The blocks that name their file in a comment at the top."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)
    named = r"(?:#!.*\n)?(?:#|<!--) ((?:extensions|instruments|tools|executors)/[\w./-]+)"
    return {found[1]: block for block in blocks if (found := re.match(named, block))}


def install(zino, name, text):
    zino.write(name, text)
    (zino.folder / name).chmod(0o755 if text.startswith("#!") else 0o644)


@pytest.fixture(scope="module")
def _site():
    zino = Zino(Model())
    for name, text in (examples("extensions.md") | examples("tools.md")).items():
        install(zino, name, text)
    parameters = "{type: object, properties: {code: {type: string}}, required: [code]}"
    perl = f"description: Perl.\nexecutor: perl\ncode: code\nparameters: {parameters}"
    zino.write("tools/perl.yaml", perl)
    zino.start()
    eventually(lambda: "instruments is up to date" in zino.log)
    yield zino
    zino.model.close()
    zino.remove()


@pytest.fixture
def site(_site):
    _site.model.reset()
    return _site


def prompt_for(site, message, channel):
    assert site.ask(message, channel_id=channel, project=channel)["type"] == "done"
    return "\n".join(map(text_of, site.model.messages))


def test_a_guard_denies_a_call_and_the_denial_is_audited(site, channel):
    told = site.run_tool(bash("touch ran; git push --force"), channel_id=channel)
    assert "We never force a push" in told
    records = [r for r in site.op("audit.list")["records"] if r["channel_id"] == channel]
    assert any("10-no-force-push" in (record["reason"] or "") for record in records)
    assert site.run_tool(bash("test -e ran || echo no"), channel_id=channel) == "no"


def test_a_filter_replaces_what_the_model_is_told(site):
    assert site.run_tool(bash("echo Pay with 4111-1111-1111-111$((1)).")) == (
        "Pay with [card number]."
    )


def test_a_message_is_added_to_and_the_turn_is_recorded(site, channel):
    done = site.ask("Can I deploy?", channel_id=channel)
    assert "frozen on Fridays" in text_of(site.model.messages[-1])
    folder = site.state / "exc/extensions/v1/after-turn/10-record"

    def recorded():
        lines = [line for path in folder.glob("*") for line in path.read_text().splitlines()]
        return [line for line in lines if done["turn_id"] in line]

    told = json.loads(eventually(recorded)[0])
    assert (told["version"], told["channel"], told["answer"]) == (1, channel, "OK.")


def test_a_message_is_added_to_without_zino_ctx(make_zino):
    zino = make_zino(services=["rtr", "agr", "exc", "sys"])
    for name, text in examples("extensions.md").items():
        if "/before-prompt/" in name:
            install(zino, name, text)
    zino.start().ask("Can I deploy?")
    assert text_of(zino.model.messages[-1]).count("frozen on Fridays") == 1


def test_a_misspelt_point_refuses_the_reload_and_the_guards_stay(site):
    (site.folder / "extensions/before_tool").mkdir()
    refused = site.op("config.reload")
    (site.folder / "extensions/before_tool").rmdir()
    assert refused["code"] == "config" and "did you mean 'before-tool'?" in refused["message"]
    assert "We never force a push" in site.run_tool(bash("git push -f"))


def test_the_tool_and_the_executor_in_the_docs_run(site, channel):
    commit = "git -c user.name=A -c user.email=a@example.org commit -q --allow-empty -m"
    site.run_tool(bash(f"git init -q; {commit} First; {commit} Second"), channel_id=channel)
    told = site.run_tool(call("git_log", count=1), channel_id=channel)
    assert "Second" in told and "First" not in told
    assert site.run_tool(call("perl", code="print 6 * 7")).startswith("42")


def test_an_instrument_is_recalled_only_when_relevant_and_runs_read_only(site, channel):
    assert QUESTION in " ".join((DOCS / "extensions.md").read_text().split())
    assert "/instruments/subnet" not in prompt_for(site, "hi", f"{channel}-other")
    command = re.search(r"Run (/instruments/\S+)", prompt_for(site, QUESTION, channel))[1]
    told = site.run_tool(bash(f"{command} 10.1.2.0/23; touch /instruments/subnet/x"))
    assert told.startswith("255.255.254.0 10.1.3.255 512") and "Read-only" in told
    assert "CIDR" in site.run_tool(call("read", path="/instruments/subnet/description.md"))


def test_instruments_follow_their_folder(site):
    def after_reload(word):
        passes = site.log.count("instruments is up to date")
        assert site.op("config.reload")["type"] == "done"
        eventually(lambda: site.log.count("instruments is up to date") > passes)
        results = site.op("memory.search", query=word, kinds=["knowledge"])["results"]
        return [match["source"] for match in results]

    install(site, "instruments/tide/run", "#!/bin/sh\n")
    site.write("instruments/tide/description.md", "Tides at Quillon.")
    assert after_reload("Quillon") == ["instruments/tide"]
    site.write("instruments/tide/description.md", "Tides at Zebedee.")
    assert after_reload("Zebedee") == ["instruments/tide"]
    (site.folder / "instruments/tide/run").chmod(0o644)
    assert after_reload("Zebedee") == []
    assert "skipped instruments/tide: its script is not executable; run: chmod +x" in site.log
    shutil.rmtree(site.folder / "instruments/tide")
