"""One disk holds ZINO's state, /tmp and the homes, and root's log has taken every byte of it."""

from harness.session import Session
from support.model import bash, call

PLACES = ("/var/lib/zino", "/tmp", "/var/tmp", "/home", "/var/log/app")
FILL = "cat /dev/zero >>/var/log/app/runaway.log 2>/dev/null || df --output=avail /var/lib/zino"


def test_a_user_finds_what_ate_the_disk_and_removes_it(boot, installed):
    with boot(installed) as system:
        system.set_up()
        system.run(
            "systemctl stop zino.target 'zino-*'; mount --mkdir -t tmpfs -o size=200m a /disk"
        )
        for number, place in enumerate(PLACES):
            system.run(f"mkdir -p {place}; cp -a {place} /disk/{number}")
            system.run(f"mount --bind /disk/{number} {place}")
        system.run("chown alice /var/log/app; systemctl start zino.target")
        system.run_tool(bash("true"))
        system.run("systemctl stop zino.target 'zino-*'")
        assert system.run(FILL).stdout.split() == ["Avail", "0"]
        system.run("systemctl start zino.target")

        doctor = system.run("zino-cli doctor", "alice", check=False)
        assert doctor.returncode == 1 and "FAIL  disk: it is full" in doctor.stdout
        system.model.reset()
        remove = "rm -f /var/log/app/runaway.log"
        look = call("disk_use", path="/disk")
        system.model.script(look, bash("echo works"), call("host_run", command=remove), "Freed.")
        session = Session(system, 'zino-cli "What is eating my disk?"').until("[N] no: ")
        assert "runaway.log" in str(system.model.requests[1]["messages"][-1])
        assert system.model.last_result.startswith("works")
        assert system.run(FILL).stdout.split() == ["Avail", "0"]
        assert session.type("y\n").until("Freed.").status() == 0

        system.run("test ! -e /var/log/app/runaway.log; zino-cli audit verify")
        approved = [each for each in system.cli("audit")["records"] if each["approver"]]
        assert [(each["approver"], each["subject"]) for each in approved] == [("alice", remove)]
