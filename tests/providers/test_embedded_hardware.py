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
