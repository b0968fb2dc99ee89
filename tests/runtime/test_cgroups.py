"""Reading the CPU quota, from made-up copies of /proc/self and /sys/fs/cgroup."""

import os

import pytest
from isolation import linux_only, needs_threads, run_python

from fastact._runtime.cgroups import cpu_quota

pytestmark = linux_only
each_version = pytest.mark.parametrize("version", [1, 2])


class Machine:
    def __init__(self, folder):
        self.folder, self.proc = folder, str(folder)
        self.append("mountinfo", "21 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw")

    def append(self, name, line):
        with open(self.folder / name, "ab") as file:
            file.write(os.fsencode(line) + b"\n")

    def mount(self, version, group, *, root="/", at="groups", controllers="cpu,cpuacct"):
        """Mounts a hierarchy from `root` down, with the process in `group`."""
        point = self.folder / at
        escaped = str(point).replace("\\", r"\134").replace(" ", r"\040")
        kind = f"cgroup cgroup rw,{controllers}" if version == 1 else "cgroup2 cgroup2 rw"
        self.append("mountinfo", f"30 21 0:26 {root} {escaped} rw,nosuid shared:4 - {kind}")
        self.append("cgroup", f"3:{controllers}:{group}" if version == 1 else f"0::{group}")
        return point


def limit(folder, version, cpus, period=100_000):
    folder.mkdir(parents=True, exist_ok=True)
    quota = round(cpus * period) if cpus else {1: -1, 2: "max"}[version]
    if version == 1:
        (folder / "cpu.cfs_quota_us").write_text(f"{quota}\n")
        (folder / "cpu.cfs_period_us").write_text(f"{period}\n")
    else:
        (folder / "cpu.max").write_text(f"{quota} {period}\n")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@each_version
@pytest.mark.parametrize(("cpus", "period"), [(None, 100_000), (0.5, 100_000), (3, 20_000)])
def test_a_quota_is_time_over_period(machine, version, cpus, period):
    limit(machine.mount(version, "/"), version, cpus, period)
    assert cpu_quota(machine.proc) == cpus


@each_version
@pytest.mark.parametrize("quotas", [(2, 4, 8), (8, 2, None), (None, 4, 2)])
def test_the_tightest_of_a_group_and_those_above_it_counts(machine, version, quotas):
    top = machine.mount(version, "/pods/ours")
    for group, cpus in zip(["", "pods", "pods/ours"], quotas, strict=True):
        limit(top / group, version, cpus)
    limit(top / "pods/theirs", version, 1)
    limit(top / "pods/ours/below", version, 1)
    assert cpu_quota(machine.proc) == 2


@each_version
@pytest.mark.parametrize(
    ("root", "group", "folder"),
    [
        ("/docker/1f", "/docker/1f", ""),
        ("/docker/1f", "/docker/1f/job", "job"),
        ("/", "/docker/1f", ""),
        ("/docker/1f", "/moved/1f", ""),
    ],
)
def test_a_container_sees_only_its_own_part_of_the_tree(machine, version, root, group, folder):
    limit(machine.mount(version, group, root=root) / folder, version, 2)
    assert cpu_quota(machine.proc) == 2


@each_version
@pytest.mark.parametrize("order", [1, -1])
def test_a_mount_of_an_unrelated_subtree_does_not_count(machine, version, order):
    for root, at, folder, cpus in [("/", "all", "ours", 4), ("/theirs", "other", "", 1)][::order]:
        limit(machine.mount(version, "/ours", root=root, at=at) / folder, version, cpus)
    assert cpu_quota(machine.proc) == 4


def test_only_the_cpu_controller_counts_where_both_versions_are_mounted(machine):
    limit(machine.mount(1, "/ours", at="cpu") / "ours", 1, 3)
    limit(machine.mount(1, "/other", at="cpuset", controllers="cpuset"), 1, 1)
    limit(machine.folder / "cpu/other", 1, 1)
    machine.mount(2, "/", at="unified")
    assert cpu_quota(machine.proc) == 3


@pytest.mark.parametrize("name", ["a b", "a - b", "a:b", "a\\x2db", "a\rb", "a\fb", "a\udcffb"])
def test_odd_names(machine, name):
    limit(machine.mount(2, f"/{name}", at=name) / name, 2, 2)
    assert cpu_quota(machine.proc) == 2


@pytest.mark.parametrize("text", ["", "100000", "0 0", "100000 0", "many 100000"])
def test_a_file_that_makes_no_sense_sets_no_quota(machine, text):
    (top := machine.mount(2, "/")).mkdir()
    (top / "cpu.max").write_text(text)
    assert cpu_quota(machine.proc) is None


def test_a_system_without_cgroups_has_no_quota(machine):
    assert cpu_quota(machine.proc) is None
    assert cpu_quota(f"{machine.proc}/missing") is None


def threads_on_eight_cpus(machine, **variables):
    code = f"""
import os, fastact
from fastact._runtime import cgroups as _cgroups, threads as _threads
os.cpu_count = lambda: 8
_threads.cpu_quota = lambda: _cgroups.cpu_quota({machine.proc!r})
_threads.start()
print(fastact.get_num_threads(), fastact.info()["threads_set_by"])
"""
    return run_python(code, **variables).stdout.strip()


@needs_threads
@pytest.mark.parametrize(("version", "cpus"), [(1, 1), (2, 1), (2, 0.25), (2, 1.9)])
def test_a_quota_below_two_cpus_gives_one_thread(machine, version, cpus):
    limit(machine.mount(version, "/"), version, cpus)
    assert threads_on_eight_cpus(machine) == "1 the cgroup CPU quota"


@needs_threads
def test_a_generous_quota_adds_no_threads(machine):
    limit(machine.mount(2, "/"), 2, 64)
    assert int(threads_on_eight_cpus(machine).split()[0]) == min(8, len(os.sched_getaffinity(0)))


@needs_threads
def test_a_setting_overrides_the_quota(machine):
    limit(machine.mount(2, "/"), 2, 1)
    assert threads_on_eight_cpus(machine, OMP_NUM_THREADS="3") == "3 OMP_NUM_THREADS"
