"""The command line and the config file."""

import json
import re
import tomllib
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from daemon.cli import main
from daemon.config import Config, OfficeConfig, load_config
from daemon.trials.stacks import tiff
from pipeline.errors import ConfigError

ROOT = Path(__file__).parents[2]


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_grade_reads_a_folder_in_natural_order_and_survives_a_bad_file(tmp_path, sample_exam, a, b):
    files = {"2.tif": tiff(a.pages[:3]), "10.tif": tiff(a.pages[3:]), "11.pdf": b"%PDF-1.4", "12.tif": tiff(b.pages)}
    for name, content in (files | {"Thumbs.db": b"litter"}).items():
        (tmp_path / name).write_bytes(content)
    outcome = run("grade", "--exam", sample_exam, "--jsonl", "--workers", 1, tmp_path)
    results = [json.loads(line) for line in outcome.stdout.splitlines()]
    assert outcome.exit_code == 0
    assert [(result["exam"], result["candidate"], result["status"]) for result in results] == [
        ("DEMO", a.candidate, "complete"),
        (None, None, "erroneous"),
        ("DEMO", b.candidate, "complete"),
    ]


def test_a_files_name_does_not_steer_the_terminal(tmp_path, sample_exam):
    (tmp_path / "\x1b]0;x\x07\nforged.pdf").write_bytes(b"%PDF-1.4")
    _, row = run("grade", "--exam", sample_exam, "--workers", 1, tmp_path).stdout.splitlines()
    assert r"\x1b]0;x\x07\nforged.pdf was not read" in row


def test_a_faulty_pack_is_one_line_and_its_own_exit_code(tmp_path):
    (tmp_path / "pack").mkdir()
    outcome = run("grade", "--exam", tmp_path / "pack", tmp_path)
    assert (outcome.exit_code, outcome.stderr.count("\n")) == (3, 1)
    assert "exam.json: the pack has no such file" in outcome.stderr


def test_results_of_a_folder_that_is_no_data_folder(tmp_path):
    outcome = run("results", "--data", tmp_path)
    assert (outcome.exit_code, list(tmp_path.iterdir())) == (6, [])
    assert "holds no gradebox database" in outcome.stderr


def test_options_override_the_file_whose_paths_start_beside_it(tmp_path):
    (tmp_path / "box.toml").write_text('data = "d"\nexams = ["e.zip"]\ndevice = "one"\nbroker = "mqtt://[::1]"')
    config = load_config(tmp_path / "box.toml", device="two", exams=(), listen=None)
    assert (config.device, config.exams, config.inbox) == ("two", (tmp_path / "e.zip",), tmp_path / "d" / "inbox")
    assert (config.broker.address, config.listen.host) == (("::1", 1883), "127.0.0.1")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('device = "a/#"', "device: 'a/#' must be"),
        ('broker = "localhost:1883"', "broker: it must have the form"),
        ('listen = "8420"', "listen: '8420' is not HOST:PORT"),
        ("workers = 0", "workers: "),
        ('brokr = "mqtt://localhost"', "brokr: "),
        ('inbox = "."', "inbox: it must not hold the data folder"),
        ('inbox = "d/complete"', "inbox: the box keeps its own files"),
        ("device = ", "line 2"),
    ],
)
def test_a_faulty_setting_is_named(tmp_path, setting, message):
    (tmp_path / "box.toml").write_text(f'data = "d"\n{setting}\n')
    with pytest.raises(ConfigError, match=re.escape(message)):
        load_config(tmp_path / "box.toml")


def test_every_command_is_documented():
    manual = (ROOT / "docs" / "commands.md").read_text()
    assert [name for name in main.list_commands(click.Context(main)) if f"`gradebox {name}" not in manual] == []


def default_of(kind, name):
    default = kind.model_fields[name].default
    return "none" if default in (None, ()) else str(default).removesuffix(".0")


def test_the_reference_gives_every_setting_with_its_true_default():
    table, _, office = (ROOT / "docs" / "settings.md").read_text().partition("## The office")
    listed = dict(re.findall(r"(?m)^\| `(\w+)` \| `?(.*?)`? ?\|", table))
    assert listed.keys() == Config.model_fields.keys()
    for name in listed.keys() - {"data", "inbox", "device", "workers", "username", "ca"}:  # those are worked out
        assert listed[name] == default_of(Config, name), name
    assert set(re.findall(r"`(\w+)`", office)) == OfficeConfig.model_fields.keys()
    assert default_of(OfficeConfig, "listen") in office


@pytest.mark.parametrize(("file", "kind"), [("gradebox.toml", Config), ("office.toml", OfficeConfig)])
def test_the_packaged_config_shows_true_keys_and_defaults(file, kind):
    example = tomllib.loads(re.sub(r"(?m)^# (\w+ = )", r"\1", (ROOT / "deploy" / file).read_text()))
    assert example.keys() <= kind.model_fields.keys()
    for name in (name for name in example if name.endswith(("_seconds", "_mb", "listen"))):
        assert str(example[name]) == default_of(kind, name), name
