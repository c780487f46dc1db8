"""Documents under the installed packages, with Debian's own libraries."""

import base64

from support.office_files import one_of_each
from support.sample_files import pdf


def test_knowledge_cites_each_format_and_zinos_own_docs(own_zino):
    def sources(query):
        search = f'{{"id": 1, "op": "memory.search", "query": "{query}", "kinds": ["knowledge"]}}'
        client = (
            "import socket, sys; s = socket.socket(socket.AF_UNIX);"
            's.connect("/run/zino/daemon.sock"); s.send(sys.stdin.buffer.read());'
            "print(s.makefile().readline())"
        )
        return own_zino.run(f"python3 -c '{client}'", "alice", stdin=search + "\n").stdout

    manual = pdf("Welcome.", "Descale the kettle with vinegar.").decode()
    own_zino.run("umask 077; cat >/home/alice/manual.pdf", "alice", stdin=manual)
    (added,) = own_zino.cli("knowledge add /home/alice/manual.pdf")["documents"]
    assert (added["outcome"], added["passages"]) == ("added", 2)
    assert "alice/manual.pdf, page 2" in sources("descale vinegar")

    files = one_of_each()
    for name, (data, _, _) in files.items():
        encoded = base64.b64encode(data).decode()
        own_zino.run(f"base64 -d >/home/alice/{name}", "alice", stdin=encoded)
    own_zino.cli("knowledge add " + " ".join(f"/home/alice/{name}" for name in files))
    for name, (_, word, place) in files.items():
        assert f"alice/{name}, {place}" in sources(word)
    assert "ZINO docs/" in sources("bubblewrap sandbox")


def test_forgetting_rewrites_a_database_that_needs_a_temporary_file(own_zino):
    own_zino.run("seq -f 'Shelf %g holds only dust.' 60000 >/home/alice/shelves.txt", "alice")
    own_zino.cli("knowledge add /home/alice/shelves.txt")
    own_zino.cli("memory save The code word is xylophonic.")
    removed = own_zino.cli("memory forget xylophonic")
    assert (removed["memories"], removed["warning"]) == (1, None)
    search = "grep -c xylophon /var/lib/zino/mem/memory.db"
    assert own_zino.run(search, check=False).stdout.strip() == "0"
