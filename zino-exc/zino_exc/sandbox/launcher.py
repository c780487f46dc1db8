"""The first program in a sandbox, which waits there and then becomes the job's.

It says that it stands and waits for our word, so a job that is given up meanwhile never starts.
Its parent stays to say whether the job left processes running: they die with the sandbox, too
quickly to be seen from outside.
It is Perl, which every Debian has, as that starts in a sixth of Python's time and, unlike a shell,
can make system calls. The structures are the same on every machine that has a filter.
"""

import os
import resource

PROXY_PORT = 3128
LEFT_RUNNING = "&"

_PREFIX = "ZINO_"
_SENDMSG, _SETSID, _PRLIMIT = (46, 112, 302) if os.uname().machine == "x86_64" else (211, 157, 261)

# A socket stays in the network that it was made in, so the proxy's is made here and handed out.
# setsid, because --new-session would take the first process out of the group that we kill.
# Processes get a moment to end, as those of `kill $!` or `>(tee log)` are about to.
_PROGRAM = f"""\
($limits, $port, $input) = splice @ARGV, 0, 3;
%ENV = (map(/^{_PREFIX}(.*)/s ? ($1, $ENV{{$_}}) : (), keys %ENV), PWD => $ENV{{PWD}});
if ($input ne "stream" and $job = fork // die "fork: $!\\n") {{
    ($0, $SIG{{TERM}}) = ("init", "IGNORE");
    waitpid $job, 0;
    select undef, undef, undef, 0.005 while $left = kill 0, -1 and $tries++ < 30;
    open(C, ">&", 0) && syswrite C, "{LEFT_RUNNING}" if $left;
    exit($? & 127 ? 128 + ($? & 127) : $? >> 8);
}}
for (split " ", $limits) {{
    ($kind, $most) = split /=/;
    $limit = pack "QQ", $most, $most;
    syscall({_PRLIMIT}, 0, 0 + $kind, $limit, 0) == 0 or die "prlimit: $!\\n";
}}
syscall({_SETSID}) > 0 or die "setsid: $!\\n";
($word, $rights) = (".", "");
if ($port) {{
    socket(L, 2, 1, 0) && bind(L, pack "SnC4x8", 2, $port, 127, 0, 0, 1) && listen(L, 128)
        or die "listen: $!\\n";
    $rights = pack "Qiiix4", 20, 1, 1, fileno L;
}}
$data = pack "PQ", $word, 1;
$message = pack "x16PQPQx8", $data, 1, $rights, length $rights;
syscall({_SENDMSG}, 0, $message, 0) == 1 or die "sendmsg: $!\\n";
close L;
sysread STDIN, $word, 1 or exit 1;
if ($input eq "terminal") {{
    open(STDIN, "<&", 1) && ioctl(STDIN, 0x540E, 0) or die "terminal: $!\\n";
}} elsif ($input ne "stream") {{
    open STDIN, "<", $input or die "$input: $!\\n";
}}
exec {{$ARGV[0]}} @ARGV;
print STDERR "$ARGV[0]: $!\\n";
exit($! == 2 ? 127 : 126);"""


def arguments(limits: dict[int, int], network: bool, stdin: str) -> list[str]:
    """Perl's, to be followed by the job's command."""
    rlimits = " ".join(f"{kind}={_attainable(kind, most)}" for kind, most in limits.items())
    return ["-e", _PROGRAM, "--", rlimits, str(PROXY_PORT if network else 0), stdin]


def wrapped(environment: dict[str, str]) -> dict[str, str]:
    """Under other names, so that it can't make bubblewrap or the launcher load anything."""
    return {_PREFIX + name: value for name, value in environment.items()}


def _attainable(kind: int, wanted: int) -> int:
    hard = resource.getrlimit(kind)[1]
    return wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
