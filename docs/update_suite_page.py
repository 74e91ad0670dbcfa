"""Rewrites the option tables in suite.md from the schema: python docs/update_suite_page.py"""

import json
from pathlib import Path

from uiebench.options import Options, Selection, Training
from uiebench.suite.schema import EXECUTORS, SuiteFile

PAGE = Path(__file__).with_name("suite.md")
MARK = "<!-- What follows is written by update_suite_page.py. -->"
SECTIONS: dict[str, type[Options]] = {
    "Keys": SuiteFile,
    "Options of every dataset": Selection,
    "Options of every trained model": Training,
    **{f"Options of the `{name}` executor": model for name, model in EXECUTORS.items()},
}


def table(model: type[Options]) -> str:
    rows = ["| Name | Default | Meaning |", "|---|---|---|"]
    for name, field in model.model_fields.items():
        if name != "use":
            shown = "" if field.default in (None, [], {}) else "required" if field.is_required() else None
            default = f"`{json.dumps(field.default).replace(chr(34), '')}`" if shown is None else shown
            rows.append(f"| `{name}` | {default} | {field.description} |")
    return "\n".join(rows)


def updated(page: str) -> str:
    tables = (f"## {title}\n\n{table(model)}\n" for title, model in SECTIONS.items())
    return "\n".join((page.partition(MARK)[0] + MARK, "", *tables))


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text()))
