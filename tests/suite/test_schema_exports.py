import runpy
from pathlib import Path

import jsonschema
import pytest

from uiebench.suite.json_schema import suite_schema

ROOT = Path(__file__).parents[2]


def test_the_suite_page_follows_the_schema():
    page = (ROOT / "docs/suite.md").read_text()
    assert runpy.run_path(ROOT / "docs/update_suite_page.py")["updated"](page) == page


def test_the_json_schema_catches_a_wrong_option():
    validator = jsonschema.Draft202012Validator(suite_schema())
    with pytest.raises(jsonschema.ValidationError):
        validator.validate({"datasets": ["synthetic"], "enhancers": [{"use": "clahe", "clip_limt": 2}]})
