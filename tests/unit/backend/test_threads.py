"""The default thread count, and running tasks in threads."""

import pytest

from kugiri.backend.threads import map_in_threads, read_cpu_quotas

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000"}, [2]),
        ("0::/", {"cpu.max": "max 100000"}, []),
        ("0::/a/b", {"a/cpu.max": "150000 100000", "a/b/cpu.max": "max 100000"}, [2]),
        ("0::/host/group", {"cpu.max": "5000 100000"}, [1]),
        (
            "5:memory:/a\n4:cpu,cpuacct:/a",
            {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            [3],
        ),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, []),
        ("", {}, []),
    ],
)
def test_cgroup_quotas(tmp_path, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert read_cpu_quotas(tmp_path) == expected


def test_results_are_in_order_and_an_error_propagates():
    assert map_in_threads(abs, range(0, -100, -1), 7) == list(range(100))
    with pytest.raises(IndexError):
        map_in_threads([0].__getitem__, range(100), 7)
