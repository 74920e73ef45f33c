import json

import pytest

from squadlab.providers import embedded
from squadlab.providers.embedded import hardware


def machine(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.mark.parametrize(
    "files",
    [
        {
            "proc/self/cgroup": "0::/users/ann\n",
            "sys/fs/cgroup/users/ann/memory.max": "max\n",
            "sys/fs/cgroup/users/memory.max": "1000\n",
        },
        {
            "proc/self/cgroup": "3:cpu:/\n4:memory:/docker/abc\n",
            "sys/fs/cgroup/memory/memory.limit_in_bytes": "1000\n",
        },
    ],
)
def test_a_containers_limit_counts_as_the_memory(tmp_path, files):
    assert hardware.memory(machine(tmp_path, files)) == 1000


@pytest.mark.parametrize(
    ("cgroup", "files", "expected"),
    [
        ("0::/a", {"a/cpu.max": "max 100000", "cpu.max": "350000 100000"}, 3),
        ("0::/", {"cpu.max": "50000 100000"}, 1),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "200", "cpu/cpu.cfs_period_us": "100"}, 2),
        ("3:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, 6),
    ],
)
def test_the_model_gets_no_more_threads_than_it_may_use_cores(
    tmp_path, monkeypatch, cgroup, files, expected
):
    monkeypatch.setattr("psutil.cpu_count", lambda logical: 32)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(6)), raising=False)
    machine(tmp_path / "sys/fs/cgroup", files)
    assert hardware.cores(machine(tmp_path, {"proc/self/cgroup": cgroup})) == expected


@pytest.mark.parametrize(("gigabytes", "size"), [(16, "1.7B"), (4, "360M"), (1, "135M")])
def test_the_default_model_fits_the_memory(monkeypatch, gigabytes, size):
    monkeypatch.setattr(embedded, "memory", lambda: gigabytes * 1e9)
    assert embedded.default_model() == f"local/HuggingFaceTB/SmolLM2-{size}-Instruct"


@pytest.mark.parametrize(
    ("flags", "width", "expected"),
    [
        ("avx2 avx_vnni", 2048, "Q8_0"),
        ("avx2", 2048, "Q4K"),
        ("avx2", 576, "Q8_0"),
        ("asimd", 2048, "Q8_0"),
        ("avx2", 100, None),
    ],
)
def test_the_number_format_suits_the_processor_and_the_model(tmp_path, flags, width, expected):
    config = json.dumps({"hidden_size": width, "intermediate_size": 4 * width})
    machine(tmp_path, {"proc/cpuinfo": f"flags : {flags}\n", "config.json": config})
    assert hardware.quantization(tmp_path, tmp_path) == expected
