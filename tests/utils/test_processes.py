"""Helper processes."""

import multiprocessing
import subprocess
import sys

from comparelearn.utils.processes import may_have_helpers

SCRIPT = """
import os, time
from comparelearn.utils.processes import helper_processes
with helper_processes(2) as pool:
    print(pool.submit(os.getpid).result() != os.getpid(), flush=True)
    pool.submit(time.sleep, 600)
    os.kill(os.getpid(), 9)
"""


def test_helpers_run_no_script_twice_and_end_with_a_killed_parent(tmp_path):
    """They inherit the output, so reading it to its end waits for the last of them."""
    (tmp_path / "bin").mkdir()
    (script := tmp_path / "bin/script.py").write_text(SCRIPT)
    (tmp_path / "random.py").write_text("print('imported from the working directory')")
    done = subprocess.run([sys.executable, script], capture_output=True, timeout=120, check=False)
    assert (done.returncode, done.stdout) == (-9, b"True\n")


def test_a_daemon_starts_no_helpers():
    assert may_have_helpers()
    with multiprocessing.get_context("spawn").Pool(1) as daemons:
        assert not daemons.apply(may_have_helpers)
