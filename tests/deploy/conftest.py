import json
import subprocess

import numpy as np
import pytest


@pytest.fixture
def ffmpeg(tmp_path):
    """The program itself makes and inspects the videos, so that PyAV does not vouch for PyAV."""

    def ffmpeg(arguments, given=None):
        command = ["ffmpeg", "-v", "error", "-y", *arguments.split()]
        return subprocess.run(command, cwd=tmp_path, input=given, capture_output=True, check=True).stdout

    return ffmpeg


@pytest.fixture
def probe(tmp_path):
    def probe(name, what="streams", streams="v"):
        command = ["ffprobe", "-v", "error", "-of", "json", "-select_streams", streams, f"-show_{what}", name]
        return json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)[what]

    return probe


@pytest.fixture
def shown(ffmpeg):
    """The frames as a player shows them."""

    def shown(name, size):
        exact = "-sws_flags bilinear+accurate_rnd+full_chroma_int -vsync passthrough"
        pixels = np.frombuffer(ffmpeg(f"-i {name} {exact} -f rawvideo -pix_fmt rgb24 -"), np.uint8)
        return pixels.reshape(-1, *size[::-1], 3).astype(float)

    return shown


@pytest.fixture
def film(ffmpeg):
    def film(name, frames, options="-pix_fmt yuv420p -crf 5"):
        _, height, width, _ = np.shape(frames)
        given = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r 10 -i -"
        ffmpeg(f"{given} {options} {name}", np.asarray(frames, np.uint8).tobytes())

    return film


@pytest.fixture
def here(tmp_path, monkeypatch, capsys):
    """A command in this process, which starts far sooner than `cli`'s."""
    from uiebench.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")

    def here(line, status=0):
        monkeypatch.setattr("sys.argv", ["uiebench", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        said = "".join(capsys.readouterr())
        assert stopped.value.code == status, said
        return said

    return here
