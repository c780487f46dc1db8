"""What the model is told to do next after a call that went wrong."""

import pytest

from support.model import bash, call

HOSTS = "[The host's files aren't in this sandbox and need a host tool; "
NEAR = "[Did you mean data/sales.csv?]"


def python(code):
    return call("python", code=code)


@pytest.fixture
def run(zino, channel):
    def run(block, **fields):
        zino.model.script(block, "Done.")
        zino.op("turn.run", message="Go.", channel_id=channel, **fields)
        return zino.model.last_result

    run(bash(r"mkdir data; touch data/sales.csv .env; printf 'if a:\r\n\tb = 1 + 2\r\n' >x.py"))
    return run


@pytest.mark.parametrize(
    ("block", "hint"),
    [
        (python("open('sales.csv')"), NEAR),
        (bash("wc -l sale.csv; true"), NEAR),
        (bash("head /workspace/sales.csv 2>&1"), NEAR),
        (bash("python3 data/x.py"), "[Did you mean x.py?]"),
        (bash("cd data && cat x.py"), "[Did you mean /workspace/x.py?]"),
        (call("node", code="require('fs').readFileSync('sales.csv')"), NEAR),
        (call("shell", command="cat sales.csv", seconds=30), NEAR),
        (call("read", path="sales.csv"), NEAR),
        (call("edit", path="Sales.csv", old="a", new="b"), NEAR),
        (call("read", path="absent"), "[The workspace has: x.py, data/sales.csv]"),
        (bash("cat /var/log/syslog"), f"{HOSTS}for your own, use a relative path.]"),
        (call("read", path="/home/ann/sales.csv"), f"{HOSTS}the workspace has data/sales.csv.]"),
        (python("open('/out', 'w')"), "[Only /workspace can be written; use a relative path.]"),
        (call("write", path="/out", content=""), "[Use a relative path.]"),
        (python("import absent.part"), "use the standard library, or pip install its package"),
        (bash("py x.py"), "[Use python3.]"),
        (bash("env PATH=/none systemctl status"), "or the host's services; use a host tool.]"),
        (bash("absent-program"), "[absent-program is not installed; use another program"),
        (bash("./x.py"), "[To run it, first: chmod +x ./x.py]"),
        (python("input()"), "[Nobody can type here"),
        (python("open('data/sales.csv'); float('amount')"), "read the file with csv.DictReader.]"),
        (python("print(0.1 + 0.2)"), "[Rounded, that is 0.3.]"),
        (python("6 * 7"), "[To see a value, print() it.]"),
    ],
)
def test_the_last_line_gives_the_next_step(run, block, hint):
    assert hint in run(block).splitlines()[-1]


def test_output_that_only_tells_of_an_error_gets_no_hint(run):
    line = "cat: a: No such file or directory"
    assert run(bash(f"echo {line}")) == line


@pytest.mark.parametrize("old", ["    b = 1 + 2", "b = 1+2", "if a:\n  b = 1 + 2"])
def test_an_edit_that_misses_is_shown_the_closest_lines(run, old):
    told = run(call("edit", path="x.py", old=old, new=""))
    assert told.endswith("[The closest is at line 2:]\n\tb = 1 + 2")


def test_hints_show_nothing_that_policy_hides(run):
    rules = [{"action": "deny", "path": ["data"]}]
    for block in (call("read", path="sales.csv"), python("open('sales.csv')")):
        assert run(block, rules=rules).endswith("[The workspace has: x.py]")
    rules = [{"action": "deny", "tool": ["read"], "path": ["x.py"]}]
    assert "1 + 2" not in run(call("edit", path="x.py", old="b = 1+2", new=""), rules=rules)


def test_a_traceback_keeps_only_the_codes_own_lines(run):
    told = run(python("import json\nvalue = json.loads('{')")).splitlines()
    assert told[2:4] == ["  line 2", "    value = json.loads('{')"]
    assert told[4].startswith("json.decoder.JSONDecodeError")
