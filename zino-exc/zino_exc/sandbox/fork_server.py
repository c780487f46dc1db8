"""Forks the first process of each sandbox, which confines itself and then runs the job.

This is a program of its own, and trusted. bubblewrap starts it as process 1 of a PID namespace that
holds every sandbox, so all of them die when it leaves, which it does when exc closes its socket.
It has every capability in its own user namespace, and none outside. It reads no job itself, so no
sandbox inherits anything of another's.

exc sends it a socket for each sandbox. On that, exc and the sandbox's first process say:

    1. exc     a template's mount namespace, and a file that holds the order
    2. first   descriptors and their names, or else an error
    3. exc     go
    4. first   the exit status, and whether any process is left

If a file of the job is replaceable and no process is left, they go on from 2, with new streams.

Each import makes it larger and every fork slower, which is why `socket` and `signal` are left out.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import ctypes
import errno
import gc
import marshal
import os
import resource
import struct
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Order = dict[str, Any]

Handles = dict[str, int]

_NEWNS, _NEWIPC, _NEWUSER, _NEWPID, _NEWNET = 1 << 17, 1 << 27, 1 << 28, 1 << 29, 1 << 30
_RDONLY, _NOSUID, _NODEV, _NOEXEC, _REMOUNT, _BIND, _RECURSIVE = 1, 2, 4, 8, 32, 4096, 16384
_SET_PDEATHSIG, _SET_DUMPABLE, _SET_NAME, _SET_SECCOMP, _CAPBSET_DROP = 1, 4, 15, 22, 24
_SECCOMP_FILTER, _CAPABILITY_VERSION, _SIOCSIFFLAGS, _IFF_UP = 2, 0x20080522, 0x8914, 1
_CONTROL = 3
"""The descriptor of a sandbox's socket."""

_LOOPBACK_UP = struct.pack("16sH22x", b"lo", _IFF_UP)
_IN_MEMORY = b"mode=755,size=512m"

_libc = ctypes.PyDLL(None, use_errno=True)
_FUNCTIONS = {
    n: _libc[n] for n in ("capset", "ioctl", "mount", "prctl", "setns", "unshare", "write")
}


def main() -> None:
    own_processes = os.open("/proc/self/ns/pid", os.O_RDONLY)  # It takes up _CONTROL's number.
    # Process 1 gets only those signals from its sandbox that it has a handler for.
    for number in (_signal.SIGINT, _signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    _signal.signal(_signal.SIGCHLD, lambda *_: _reap())
    _call("prctl", _SET_PDEATHSIG, _signal.SIGKILL)
    sys.meta_path.clear()  # A late import would look among a sandbox's files.
    gc.disable()  # A collection would write to every page that a fork shares.
    requests = _socket.socket(fileno=0)
    requests.send(b"\n")
    while passed := _receive(requests):
        (control,) = passed
        try:
            _call("unshare", _NEWPID)
            if not os.fork():
                try:
                    _serve(_socket.socket(fileno=os.dup2(control, _CONTROL, inheritable=False)))
                finally:
                    os._exit(0)
        except OSError as error:
            _complain(control, error)
        _call("setns", own_processes, _NEWPID)
        os.close(control)


def _serve(control: _socket.socket) -> None:
    handles: Handles = {}
    try:
        order = _build(control, handles)
        while True:
            _hand_over(control, handles | _open_streams(order["stdin"]))
            handles.clear()
            if not control.recv(1):
                return
            status, left = _run(order), _any_left()
            control.send(b"%d %d" % (status, left))
            if left or not order["replaceable"]:
                return
    except Exception as error:
        _complain(_CONTROL, error)


def _build(control: _socket.socket, handles: Handles) -> "Order":
    _call("prctl", _SET_NAME, b"init")
    own_entry = os.open("/proc/self", os.O_PATH)  # The sandbox's /proc may be read-only.
    _call("unshare", _NEWNET | _NEWIPC)
    listener = _socket.socket()  # It stays in the network that it was made in.
    _call("ioctl", listener.fileno(), _SIOCSIFFLAGS, _LOOPBACK_UP)

    template, file = _receive(control)
    order: Order = marshal.loads(os.pread(file, os.fstat(file).st_size, 0))
    _mount_own_folders(template)
    for path, (content, mode) in order["files"].items():
        file = _mount_file(path, content, mode)
        if path == order["replaceable"]:
            handles["replaceable"] = file
        else:
            os.close(file)
    _drop_privileges(own_entry, order["filter"])
    for kind, most in order["limits"].items():
        resource.setrlimit(kind, (most, most))
    os.chdir(order["directory"])

    handles["process"] = os.pidfd_open(1)
    handles |= {path: os.open(path, os.O_RDONLY) for path in ("/proc", "/tmp", "/dev/shm")}
    if order["port"]:
        listener.bind(("127.0.0.1", order["port"]))
        listener.listen(128)
        handles["listener"] = listener.detach()
    return order


def _mount_own_folders(template: int) -> None:
    """On a copy of the template, over all there that a call could change or look into."""
    _call("setns", template, _NEWNS)
    _call("unshare", _NEWNS)
    # Root's sandbox is root to the kernel, whose settings go by owner alone.
    read_only = _RDONLY if os.stat("/proc").st_uid == os.getuid() else 0
    _mount("proc", "/proc", _NODEV | _NOEXEC | read_only)
    _mount("devpts", "/dev/pts", _NOEXEC, b"ptmxmode=0666,mode=620")
    _mount("tmpfs", "/dev/shm", _NODEV, _IN_MEMORY)
    # The new /tmp must keep the way to whatever the template has mounted below it.
    os.chdir("/tmp")
    if os.stat(".").st_dev != os.stat("/").st_dev:
        raise OSError("nothing can be mounted at /tmp")
    _mount("tmpfs", "/tmp", _NODEV, _IN_MEMORY)
    for name in os.listdir(b"."):
        (os.mkdir if os.path.isdir(name) else os.mknod)(b"/tmp/" + name)
        _call("mount", name, b"/tmp/" + name, None, _BIND | _RECURSIVE, None)


def _mount_file(path: str, content: bytes, mode: int) -> int:
    """It is read-only, but for the descriptor that is returned."""
    file = os.open(b"/dev/shm/file", os.O_WRONLY | os.O_CREAT, mode)
    if os.write(file, content) < len(content):
        raise OSError(f"there is no room for {path}")
    for flags in (_BIND, _BIND | _REMOUNT | _RDONLY | _NOSUID | _NODEV):
        _call("mount", b"/dev/shm/file", path.encode(), None, flags, None)
    os.unlink(b"/dev/shm/file")
    return file


def _drop_privileges(own_entry: int, bpf: bytes) -> None:
    user, group = os.getuid(), os.getgid()
    # This one owns no other namespace, and the kernel counts its processes apart from others'.
    _call("unshare", _NEWUSER)
    for name, number in (("uid_map", user), ("gid_map", group)):
        os.write(os.open(name, os.O_WRONLY, dir_fd=own_entry), b"%d %d 1" % (number, number))
    capability = 0
    while _FUNCTIONS["prctl"](_CAPBSET_DROP, capability, 0, 0, 0) == 0:
        capability += 1
    _call("capset", struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))
    _call("prctl", _SET_DUMPABLE, 0)  # Or the job could open our memory and descriptors in /proc.
    code = ctypes.cast(ctypes.c_char_p(bpf), ctypes.c_void_p).value
    _call("prctl", _SET_SECCOMP, _SECCOMP_FILTER, struct.pack("HP", len(bpf) // 8, code))


def _open_streams(stdin: str) -> Handles:
    """As our descriptors 0, 1 and 2. Returns their other ends."""
    if stdin == "terminal":
        pairs = [os.openpty()] * 3
    elif stdin == "stream":
        theirs, ours = _socket.socketpair()
        pairs = [(theirs.detach(), ours.detach()), os.pipe(), os.pipe()]
    else:
        file = os.open(stdin, os.O_RDONLY)
        pairs = [(file, file), os.pipe(), os.pipe()]
    for number, (_, end) in enumerate(pairs):
        os.dup2(end, number)
    return {"stdin": pairs[0][0], "stdout": pairs[1][0], "stderr": pairs[2][0]}


def _hand_over(control: _socket.socket, handles: Handles) -> None:
    """And keep nothing but the socket and the streams."""
    rights = struct.pack(f"{len(handles)}i", *handles.values())
    control.sendmsg(
        [" ".join(handles).encode()], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)]
    )
    os.closerange(_CONTROL + 1, 256)


def _run(order: "Order") -> int:
    _signal.signal(_signal.SIGCHLD, _signal.SIG_DFL)
    try:
        job = _spawn(order["command"], order["environment"])
    except (OSError, ValueError) as error:
        os.write(2, os.fsencode(f"{order['command'][0]}: {getattr(error, 'strerror', error)}\n"))
        return 127 if isinstance(error, FileNotFoundError) else 126
    for stream in range(3):  # Only the job's processes may hold them open.
        os.dup2(_CONTROL, stream, inheritable=False)
    while (ended := os.wait())[0] != job:
        pass
    status = os.waitstatus_to_exitcode(ended[1])
    return status if status >= 0 else 128 - status


def _spawn(command: list[str], environment: dict[str, str]) -> int:
    # The leader of a session is controlled by the first terminal that it opens.
    opening = [(os.POSIX_SPAWN_OPEN, 0, os.ttyname(0), os.O_RDWR, 0)] if os.isatty(0) else []
    try:
        return os.posix_spawn(command[0], command, environment, file_actions=opening, setsid=True)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        return _spawn(["/bin/sh", *command], environment)  # A script without #!, as execvp has it.


def _any_left() -> bool:
    """They get a moment to end, as those of `kill $!` or `>(tee log)` are about to."""
    for _ in range(30):
        if not _reap():  # Every process in the sandbox descends from this one.
            return False
        time.sleep(0.005)
    return True


def _reap() -> bool:
    """Returns whether any child is still running."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _receive(channel: _socket.socket) -> list[int]:
    """The descriptors that come with the next message. None come with the end."""
    _, extras, _, _ = channel.recvmsg(1, _socket.CMSG_SPACE(8))
    return [number for _, _, data in extras for number in memoryview(data).cast("i")]


def _complain(control: int, error: Exception) -> None:
    _FUNCTIONS["write"](
        control, text := os.fsencode(str(error)), len(text)
    )  # exc may have hung up.


def _mount(kind: str, path: str, flags: int, options: bytes | None = None) -> None:
    _call("mount", kind.encode(), path.encode(), kind.encode(), _NOSUID | flags, options)


def _call(function: str, *arguments: int | bytes | None) -> None:
    if _FUNCTIONS[function](*arguments) < 0:
        raise OSError(f"{function}: {os.strerror(ctypes.get_errno())}")


if __name__ == "__main__":
    main()
