"""/proc/mdstat, as the kernel writes it. No array can be made in a container."""

from zino_host_tools.status import raid

MDSTAT = """\
Personalities : [raid0] [raid1] [raid5]
md2 : active raid1 sda3[0] sdb3[2](F)
      12289600 blocks [2/1] [U_]
      bitmap: 2/137 pages [8KB], 128KB chunk

md1 : active (auto-read-only) raid1 sdc2[2](S) sdb2[1] sda2[0]
      2046912 blocks super 1.2 [2/2] [UU]
      \tresync=PENDING

md0 : active raid1 sdb1[2] sda1[1]
      20479872 blocks super 1.0 [2/1] [_U]
      [=>...................]  recovery =  5.0% (1039872/20478912) finish=4.6min speed=69324K/sec

md127 : inactive sdd1[0](S)
      1044480 blocks super 1.2

unused devices: <none>
"""


def test_each_arrays_health_is_told_in_words():
    assert raid.arrays(MDSTAT) == [
        "md2: active raid1 on sda3 sdb3; DEGRADED, 1 of 2 disks work; sdb3 has FAILED",
        "md1: active (auto-read-only) raid1 on sda2 sdb2 sdc2; healthy, 2 of 2 disks work; "
        "sdc2 is a spare; resync is waiting",
        "md0: active raid1 on sda1 sdb1; DEGRADED, 1 of 2 disks work; "
        "recovery at 5.0%, 5 minutes left",
        "md127: inactive on sdd1; sdd1 is a spare",
    ]
