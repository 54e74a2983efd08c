"""The manual's examples run, its links lead somewhere, and its references leave out no key."""

import json
import re
import tomllib
from pathlib import Path

import jsonschema
import pytest

from hybridlab.controller.cli.app import build_app
from hybridlab.controller.examples import EXAMPLES, write_example
from hybridlab.controller.schemas import SCHEMAS, generate

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
REFERENCES = {"study": ["study.md", "opensees.md"], "rig": ["rig.md", "study.md", "remote.md", "opensees.md"]}


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    found = re.findall(
        rf"(<!-- not run: .*?-->\n+)?^```{language}\n((?s:.*?))^```", text_of(page), re.MULTILINE
    )
    return [code for excused, code in found if not excused]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_examples_run(page, tmp_path, monkeypatch):
    write_example(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {"__name__": "__main__"}
    for number, code in enumerate(blocks(page, "python"), 1):
        exec(compile(code, f"{page}, example {number}", "exec"), namespace)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")])
def test_toml_examples_are_toml(page):
    assert all(tomllib.loads(code) for code in blocks(page, "toml"))


@pytest.mark.parametrize("page", PAGES)
def test_commands_and_options_exist(page):
    from typer.main import get_command

    commands = get_command(build_app()).commands
    for name, rest in re.findall(
        r"(?:^|`|&& )hybridlab ([a-z]+)((?: [^`\n#|]*)?)(?=[`#|\n])", text_of(page), re.MULTILINE
    ):
        if name not in commands and not any(f"hybridlab {name}" in code for code in blocks(page, "sh")):
            continue
        known = {each for option in commands[name].params for each in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known | {"--help"}, f"hybridlab {name}{rest}"


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text_of(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                anchor
            )


def test_ci_runs_the_readmes_test_command_as_written():
    (command,) = (code.strip() for code in blocks("README.md", "sh") if "pytest" in code)
    assert f"({command})" in (ROOT / ".ci" / "run").read_text(encoding="utf-8").splitlines()


def test_the_readme_lists_every_page():
    assert [
        page for page in PAGES if page != "README.md" and f"docs/{page}" not in text_of("README.md")
    ] == []


@pytest.mark.parametrize("kind", SCHEMAS)
def test_the_shipped_schema_is_that_of_the_models(kind):
    shipped = json.loads(SCHEMAS[kind].read_text(encoding="utf-8"))
    assert shipped == generate(kind), "run: python -m hybridlab.controller.schemas"


@pytest.mark.parametrize("kind", SCHEMAS)
def test_the_reference_names_every_key(kind):
    schema = generate(kind)
    keys = {key for table in (schema, *schema["$defs"].values()) for key in table.get("properties", {})}
    code = " ".join(each for page in REFERENCES[kind] for each in re.findall(r"`[^`\n]+`", text_of(page)))
    assert sorted(keys - set(re.findall(r"\w+", code))) == []


@pytest.mark.parametrize("example", EXAMPLES)
def test_an_editor_finds_the_schema_and_accepts_the_examples(example, tmp_path):
    for path in write_example(tmp_path, example):
        text = path.read_text(encoding="utf-8")
        schema = json.loads(
            (tmp_path / text.splitlines()[0].removeprefix("#:schema ")).read_text(encoding="utf-8")
        )
        jsonschema.validate(tomllib.loads(text), schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(tomllib.loads(text) | {"unknown": 1}, schema)
