import subprocess
import sys

SCRIPT = """
import subprocess, sys
from uiebench.cli.pipes import outliving_the_reader

with outliving_the_reader():
    print("first", flush=True)
    sys.stdin.readline()
    subprocess.run([sys.executable, "-c", "print('child ' * 10**5)"], check=True)
    print("progress " * 10**5, file=sys.stderr)
print("last")
open(sys.argv[1], "w").close()
"""


def started(done):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([sys.executable, "-c", SCRIPT, done], text=True, **pipes)


def test_work_and_its_children_go_on_when_the_reader_has_gone(tmp_path):
    with started(tmp_path / "done") as process:
        assert process.stdout.readline() == "first\n"
        process.stdout.close()
    assert process.returncode == 0
    assert (tmp_path / "done").exists()


def test_a_reader_that_stays_gets_everything_in_order(tmp_path):
    said = started(tmp_path / "done").communicate("\n")[0]
    assert said.split() == ["first", *["child"] * 10**5, *["progress"] * 10**5, "last"]
