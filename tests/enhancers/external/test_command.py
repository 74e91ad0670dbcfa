"""`command` runs real programs: Octave, the shell, and another Python."""

import math
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import uiebench
from uiebench import InputError

OCTAVE = ["octave", "--no-window-system", "--norc", "--quiet"]
FILES, FOLDERS = ["{input}", "{output}"], ["{input_dir}", "{output_dir}"]
OVER_A_FOLDER = """\
[source, target] = deal(argv(){:});
addpath("helpers");
for file = dir(fullfile(source, "*.png"))'
  [~, stem] = fileparts(file.name);
  imwrite(without_blue(imread(fullfile(source, file.name))), fullfile(target, [stem "_out.bmp"]));
end
disp("folder done");
"""
HELPER = "function image = without_blue(image)\n  image(:, :, 3) = 0;\nend\n"


def logs():
    return "".join(path.read_text() for path in sorted(Path(".uiebench-logs").iterdir()))


def shell(script, *more):
    return ["sh", "-c", script, "sh", *(more or FILES)]


@pytest.mark.needs("octave")
def test_an_octave_script_runs_once_for_a_folder_and_again_only_when_its_code_changes(project, write):
    write("each_one.m", OVER_A_FOLDER)
    write("helpers/without_blue.m", HELPER)

    def run(**options):
        entry = {
            "use": "command",
            "name": "octave",
            "run": [*OCTAVE, "each_one.m", *FOLDERS],
            "suffix": "_out",
        }
        return project.run(enhancers=[entry | options], models=[])

    pictures = run().study.pictures
    for raw, made in zip(pictures["reef", "raw"], pictures["reef", "octave"], strict=True):
        assert np.array_equal(made.read(), raw.read() * [1, 1, 0])
    assert logs().count("folder done") == 2  # For the two images of spot checks, and for the rest.

    write("helpers/unrelated.m", "")
    assert run(timeout=77).computed == set()
    assert logs().count("folder done") == 3

    write("helpers/without_blue.m", HELPER.replace("= 0", "= 9"))
    assert (run().study.pictures["reef", "octave"][0].read()[..., 2] == 9).all()


@pytest.mark.needs("octave")
def test_an_octave_error_costs_one_arm_and_names_the_image_the_line_and_the_log(project, write):
    write("broken.m", "function broken(source, target)\n  x = 1;\n  no_such_function(x);\nend\n")
    entry = {"use": "command", "name": "bad", "run": [*OCTAVE, "--eval", "broken('{input}', '{output}')"]}
    study = project.run(enhancers=[entry, "wb"], models=[]).study
    (failure,) = study.failures
    assert failure.job == "enhance reef/bad"
    for part in ("on train0.png", "status 1", "no_such_function", "broken at line 3", ".uiebench-logs"):
        assert part in failure.message
    assert set(study.quality.enhancer) == {"raw", "wb"}


@pytest.mark.needs("octave")
def test_an_octave_metric(write, image):
    write(
        "red.m", 'image = double(imread(argv(){1}));\ndisp("starting");\nscore = sum(sum(image(:, :, 1)))\n'
    )
    assert uiebench.score(image, "command", run=[*OCTAVE, "red.m", "{input}"]) == image[..., 0].sum()
    assert "starting" in logs()


def test_a_metric_reads_the_last_number_of_standard_output_only(write, image):
    def score(script):
        return uiebench.score(image, "command", run=shell(script, "{input}"))

    assert score("echo 1; echo 'score: -2.5e-1'; echo; echo 7 >&2") == -0.25
    assert math.isnan(score("echo NaN"))
    with pytest.raises(InputError, match="must print the score last, but printed 'all done'"):
        score("echo 3; echo all done")


def test_arguments_reach_the_program_as_they_are_written(write, image):
    write(
        "echo.py", "import os, shutil, sys\nprint(sys.argv[3:], os.environ['N'])\nshutil.copy(*sys.argv[1:3])"
    )
    awkward = ["; touch ran", "$(touch ran)", "${HOME}", "*", "a b", "{1}", "{other}", ""]
    run = [sys.executable, "echo.py", *FILES, *awkward]
    assert np.array_equal(uiebench.enhance(image, "command", run=run, env={"N": 5}), image)
    assert f"{awkward} 5" in logs()
    assert not Path("ran").exists()


def test_a_linked_interpreter_keeps_its_environment(write, image):
    write("copy_it.py", "import shutil, sys, uiebench\nshutil.copy(*sys.argv[1:])")
    Path("env").symlink_to(sys.prefix)
    run = [f"env/bin/{Path(sys.executable).name}", "copy_it.py", *FILES]
    assert np.array_equal(uiebench.enhance(image, "command", run=run), image)


def test_a_timeout_kills_children_orphans_and_those_that_left_the_group(write, image):
    leaver = f"{sys.executable} -S -c 'import os, time; os.setsid(); time.sleep(60)'"
    script = (
        f"sleep 60 & echo $! >> ids; (sleep 60 & echo $! >> ids); {leaver} & echo $! >> ids; echo up; wait"
    )
    with pytest.raises(InputError, match=r"stopped after 2 seconds.*raise `timeout`.*ended with: up"):
        uiebench.enhance(image, "command", run=shell(script), timeout=2)
    ids = set(map(int, Path("ids").read_text().split()))
    assert len(ids) == 3

    def alive():
        processes = psutil.process_iter(["status"])
        return [each for each in processes if each.pid in ids and each.info["status"] != "zombie"]

    deadline = time.monotonic() + 20
    while alive() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not alive()


def test_another_size_needs_resize(write, image):
    uiebench.images.write_image(Path("small.png"), np.full((8, 8, 3), 50, np.uint8))
    run = shell('cp small.png "$2"')
    with pytest.raises(InputError, match=r"8x8, but the original is 30x21.*resize: true"):
        uiebench.enhance(image, "command", run=run)
    assert np.array_equal(uiebench.enhance(image, "command", run=run, resize=True), np.full_like(image, 50))


@pytest.mark.parametrize(
    ("run", "message"),
    [
        ("octave a.m {input} {output}", "valid list"),
        (["octave a.m", *FILES], "never goes through a shell"),
        (["no-such-program", *FILES], "no program 'no-such-program'"),
        (["cp", "{input}"], "needs"),
        (["cp", "{input_dir}", "{output}"], "needs"),
        (["true", *FILES], "ran, but .* no output for 1"),
        (shell('cp "$1" "$2/image00000_fake.png"', "{input}", "{output_dir}"), "try `suffix: _fake`"),
        (shell('echo text > "$2"'), "damaged or not an image"),
        (shell("kill -SEGV $$"), "signal 11"),
        (shell("read answer"), "status 1"),
    ],
)
def test_mistakes_are_named(write, image, run, message):
    with pytest.raises(InputError, match=message):
        uiebench.enhance(image, "command", run=run)


def test_a_suite_with_no_placeholder_is_refused_before_any_work(project):
    with pytest.raises(InputError, match="The enhancer 'mine': `run` needs"):
        project.run(enhancers=[{"use": "command", "name": "mine", "run": ["true"]}])


PYTHON_PROJECT = {
    "repo/test.py": "import models\n",
    "repo/models/__init__.py": "from . import unet\n",
    "repo/models/unet.py": "from util.blocks import conv\n",
    "repo/util/blocks.py": "",
}


@pytest.mark.parametrize(
    ("run", "options", "used", "unused"),
    [
        (["python", "repo/test.py"], {}, PYTHON_PROJECT, ["repo/train.py", "plugin.py", "repo/old.pth"]),
        (
            ["python", "repo/kit/test.py"],
            {"env": {"PYTHONPATH": "more"}},
            {"repo/kit/test.py": "import kit.net, far", "repo/kit/__init__.py": "", "more/far.py": ""},
            ["repo/setup.py", "more/near.py"],
        ),
        (["python", "-m", "tool.cli"], {}, {"tool/cli.py": "import extra", "extra.py": ""}, ["other.py"]),
        (["python", "a.py"], {}, {"a.py": "sys.path.append('lib'); import b", "lib/b.py": ""}, ["notes.txt"]),
        (
            ["python", "--config=a.yml", "--models", "saved", "--root", "."],
            {"depends": ["locked"]},
            {"a.yml": "", "saved/b": "", "locked": ""},
            ["w/c.bin", "notes.txt"],
        ),
        (
            ["matlab", "-batch", "addpath(genpath('../far')); go"],
            {"directory": "work"},
            {"work/go.m": "% not spare\nstep", "far/a/step.m": "more", "far/b/more.m": ""},
            ["work/spare.m", "far/a/spare.m"],
        ),
        (
            ["sh", "go.sh"],
            {},
            {"go.sh": "python 'my tool.py'", "my tool.py": "import b", "b.py": ""},
            ["c.py"],
        ),
    ],
)
def test_the_key_holds_a_programs_arguments_and_scripts_and_no_others(
    write, key_of, run, options, used, unused
):
    texts = used | dict.fromkeys(unused, "")
    for name, text in texts.items():
        write(name, text)
    for name, text in texts.items():
        before = key_of("command", run=[*run, *FILES], **options)
        write(name, text + "\n")
        assert (key_of("command", run=[*run, *FILES], **options) != before) == (name in used), name


def test_the_key_holds_the_program_and_its_variables_but_not_where_it_lies(write, key_of):
    for folder in ("a", "b"):
        write(f"{folder}/tool", "binary").chmod(0o755)

    def key(directory="a", **options):
        return key_of("command", run=["./tool", *FILES], directory=directory, **options)

    assert key() == key("b") != key(env={"MODE": "fast"})
    write("b/tool", "rebuilt")
    assert key() != key("b")
