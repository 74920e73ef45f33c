import subprocess

from squadlab.connect.mcp.keeper import kept
from tests.connect.agents.stage import is_alive


def test_nothing_is_left_even_where_only_pythonpath_leads_to_our_packages():
    python, *rest = kept(["sh", "-c", "sleep 60 >/dev/null 2>&1 & echo $!; exit 3"])
    done = subprocess.run([python, "-S", "-E", *rest], capture_output=True, text=True)
    assert (done.returncode, is_alive(int(done.stdout))) == (3, False)
