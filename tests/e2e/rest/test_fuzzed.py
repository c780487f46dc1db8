"""Requests that schemathesis makes from the OpenAPI description."""

import os
import subprocess
import sys

import pytest

from support.rest import Rest

# A made-up job must neither report to a made-up address nor run a made-up script.
HOOKS = """
import schemathesis

@schemathesis.hook
def before_call(context, case, kwargs):
    definition = case.body.get("definition") if isinstance(case.body, dict) else None
    if isinstance(definition, dict):
        for name in ("webhook", "mail_to", "check"):
            definition.pop(name, None)
    # About half of the requests are about a channel and a job that exist.
    for name, value in (case.path_parameters or {}).items():
        if name in ("channel_id", "name") and case.method != "DELETE" and len(str(value)) % 2:
            case.path_parameters[name] = "real"
"""
EXAMPLES = os.environ.get("ZINO_FUZZ_EXAMPLES")
"""For a longer run, which also tries each field's boundaries."""


@pytest.mark.timeout(1800 if EXAMPLES else 300)
def test_no_request_causes_a_server_error_or_an_undescribed_answer(make_zino, tmp_path):
    (tmp_path / "hooks.py").write_text(HOOKS)
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance"
    with Rest(make_zino().start(), "--rate", "1000000") as rest:
        assert rest.zino.ask("Hello.", channel_id="real")["stored"]
        assert rest.zino.op("job.add", name="real", definition={"message": "Go."})["type"] == "done"
        options = {
            "--header": f"Authorization: Bearer {rest.token}",
            "--checks": checks,
            "--phases": "coverage,fuzzing" if EXAMPLES else "fuzzing",
            "--max-examples": EXAMPLES or "4",
            "--seed": "1",
            "--warnings": "off",
            "--max-redirects": "0",
            "--suppress-health-check": "all",
            "--exclude-operation-id": "channel.watch",  # It never ends.
        }
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{rest.url}/openapi.json"]
        done = subprocess.run(
            command + [word for option in options.items() for word in option],
            cwd=tmp_path,
            env=os.environ | {"SCHEMATHESIS_HOOKS": "hooks"},
            capture_output=True,
            text=True,
        )
    print(done.stdout, done.stderr)
    assert done.returncode == 0
    assert "generated" in done.stdout
