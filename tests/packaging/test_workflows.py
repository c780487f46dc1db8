"""Workflows under the installed packages: in zino-cli, and for a job in the confined zino-agr."""

from support.model import text_of

PAIR = """\
steps:
  draft: {message: "Draft: {{input}}", next: polish}
  polish: {message: "Polish: {{draft}}"}
"""


def test_an_installed_workflow_runs_for_a_user_and_for_a_job(own_zino):
    zino = own_zino
    zino.write("/etc/zino/workflows/pair.yaml", PAIR)
    listed = zino.cli("workflow list")["workflows"]
    assert {each["name"]: each["problem"] for each in listed} == {"health": None, "pair": None}

    zino.model.script("Rough.", "Smooth.")
    assert zino.cli("workflow run -n pair Hello")["output"] == "Smooth."
    assert "Polish: Rough." in text_of(zino.model.messages[-1])

    zino.write("/etc/zino/jobs/paired.yaml", "owner: alice\nmessage: Hello\nworkflow: pair\n")
    zino.run("systemctl reload zino-daemon")
    zino.model.script("Rough.", "Smoother.")
    zino.run("systemctl start zino-job@paired.service")
    assert "Smoother." in zino.run("zino-cli history job-paired", "alice").stdout
