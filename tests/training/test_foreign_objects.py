"""What training scripts save beside their tensors."""

from argparse import Namespace
from collections import defaultdict, deque
from pathlib import Path

import numpy as np
import pytest
import torch

from uiebench.errors import InputError
from uiebench.training.weight_files import StandIn, read_tensors


class Config(dict):
    pass


class Calls:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


@pytest.mark.parametrize("zipped", [True, False])
def test_tensors_are_read_from_among_other_objects(tmp_path, zipped):
    config = Config(width=8, paths=[Path("data")])
    config.frozen = True
    others = {
        "options": Namespace(lr=0.1, bias=torch.ones(1)),
        "numbers": [np.float16(1), np.float64(2), np.bool_(True), np.arange(3)],
        "config": config,
        "history": defaultdict(int, best=deque([1, 2])),
    }
    state = torch.nn.Linear(2, 1).state_dict()
    torch.save({"net": state, **others}, tmp_path / "saved", _use_new_zipfile_serialization=zipped)
    content = read_tensors(tmp_path / "saved").content
    torch.testing.assert_close(content["net"], state)
    assert (content["options"].pickled_name, content["options"].lr) == ("argparse.Namespace", 0.1)
    assert (content["config"]["width"], content["history"]) == (8, {"best": [1, 2]})
    assert all(isinstance(each, StandIn) for each in content["numbers"])


def test_a_function_that_a_checkpoint_calls_is_not_run(tmp_path):
    ran = tmp_path / "ran"
    calls = [Calls(open, str(ran), "w"), Calls(exec, f"open({str(ran)!r}, 'w')")]
    torch.save({"weight": torch.ones(1), "calls": calls}, tmp_path / "saved")
    assert read_tensors(tmp_path / "saved").content["weight"].item() == 1
    assert not ran.exists()


def test_a_pickled_module_is_named(tmp_path):
    torch.save(torch.nn.Linear(2, 1), tmp_path / "whole")
    with pytest.raises(InputError, match=r"a whole torch\.nn\.modules\.linear\.Linear as pickled code"):
        read_tensors(tmp_path / "whole")
