"""With the real client, offline."""

import json
import shutil
import struct
from pathlib import Path

import probes
import pytest
import wandb
from helpers import assert_same_run, metrics, stop_at, train
from wandb.proto.wandb_internal_pb2 import Record

OFFLINE = {"wandb": "team/games", "wandb_offline": True}


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / name))


def records(file):
    """A `.wandb` file is a LevelDB log: blocks of 32 KiB, in which a record may have parts."""
    data, place, pending = file.read_bytes(), 7, b""
    while place + 7 <= len(data):
        if -place % 32768 < 7:
            place += -place % 32768
        _, size, part = struct.unpack_from("<IHB", data, place)
        pending, place = pending + data[place + 7 : place + 7 + size], place + 7 + size
        if part in (1, 4):  # whole, or last
            yield Record.FromString(pending)
            pending = b""


def test_a_resumed_run_keeps_its_identity_and_logs_settings_metrics_and_media():
    options = {"log": OFFLINE | {"curve": True}, "game": {"layout": "tiny"}}
    train("pacman", "run", callback=stop_at(300), **options)
    train("pacman", "run", **options)
    files = sorted(Path("run/wandb").glob("offline-run-*/*.wandb"))
    logged = [record for file in files for record in records(file)]
    runs = [record.run for record in logged if record.HasField("run")]
    assert len(runs) >= 2 and len({(r.entity, r.project, r.run_id) for r in runs}) == 1
    assert (runs[0].entity, runs[0].project, runs[0].display_name) == ("team", "games", "run")
    config = {item.key: item.value_json for r in logged for item in r.config.update}
    assert json.loads(config["game"])["layout"] == "tiny"
    rows = [
        {
            "/".join(item.nested_key) or item.key: json.loads(item.value_json)
            for item in r.history.item
        }
        for r in logged
    ]
    theirs = [(row["_step"], row["eval/win"]) for row in rows if "eval/win" in row]
    assert theirs == [(x["step"], x["eval/win"]) for x in metrics("run") if "eval/win" in x]
    assert {path.suffix for path in Path("run/wandb").glob("*/files/media/*/*")} == {".png", ".gif"}


def test_a_row_does_not_wait_for_the_next(monkeypatch):
    open_steps, log = [], wandb.Run.log

    def log_and_look(run, row, step=None, **options):
        log(run, row, step, **options)
        open_steps.append((step, run.step))

    monkeypatch.setattr(wandb.Run, "log", log_and_look)
    train(probes.Drift, "run", steps=100, log=OFFLINE)
    assert (100, 101) in open_steps


def test_a_failure_of_logging_stops_nothing(capsys):
    train(probes.Drift, "plain")
    train(probes.Drift, "refused", log=OFFLINE | {"wandb": "a:b?"})
    assert "Weights & Biases failed, so the run goes on" in capsys.readouterr().err
    assert_same_run("plain", "refused")

    def spoil(progress):
        if progress.step > 300:
            shutil.rmtree("spoilt/wandb", ignore_errors=True)

    assert train(probes.Drift, "spoilt", log=OFFLINE, callback=spoil).finished
    assert_same_run("plain", "spoilt")
