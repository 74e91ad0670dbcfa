import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import uiebench
from uiebench.images import write_image


@pytest.mark.slow
def test_it_scores_from_a_read_only_install_with_no_writable_home(tmp_path, own_tmpfs, image):
    shutil.copytree(
        Path(uiebench.__file__).parent, tmp_path / "installed/uiebench", ignore=lambda *_: ["__pycache__"]
    )
    write_image(tmp_path / "a.png", image)
    (tmp_path / "tmp").mkdir()
    home = {"HOME": str(tmp_path / "home"), "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    script = 'mount --bind -o ro installed installed && exec "$0" -m uiebench score a.png --metrics uiqm'
    done = subprocess.run(
        [*own_tmpfs(tmp_path / "home", "ro"), "sh", "-c", script, sys.executable],
        cwd=tmp_path,
        env=os.environ | home | {"PYTHONPATH": "installed", "TMPDIR": str(tmp_path / "tmp")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "uiqm" in done.stdout
    assert not list((tmp_path / "tmp").glob("uiebench-numba-*"))
