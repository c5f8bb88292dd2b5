import shutil
from dataclasses import replace

import pytest
from polars.testing import assert_frame_equal

import fraudsieve
from fraudsieve import InputError


@pytest.fixture
def copy(model_dir, tmp_path):
    return shutil.copytree(model_dir, tmp_path / "model")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_reloaded_model_is_the_same_and_only_its_owner_can_read_it(model, model_dir, future):
    loaded = fraudsieve.load(model_dir)
    assert (loaded.version, loaded.report()) == (model.version, model.report())
    assert_frame_equal(loaded.score(future), model.score(future))
    assert not any(path.stat().st_mode & 0o077 for path in [model_dir, *model_dir.rglob("*")])


@pytest.mark.parametrize(
    "name", ["manifest.json", "model.json", "history.parquet", "scorer/trees.npz"]
)
def test_a_damaged_or_missing_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-9])
    with pytest.raises(InputError, match=name):
        fraudsieve.load(copy)
    (copy / name).unlink()
    with pytest.raises(InputError, match=name):
        fraudsieve.load(copy)


def test_a_newer_format_is_refused(copy):
    (copy / "manifest.json").write_text('{"fraudsieve_model_format": 2}')
    with pytest.raises(InputError, match=r"format 2.*upgrade"):
        fraudsieve.load(copy)


def test_editing_the_spec_for_the_next_run_leaves_the_model_alone(copy, model):
    (copy / "spec.toml").write_text("label = 'other'")
    assert fraudsieve.load(copy).spec == model.spec


def test_saving_replaces_a_model_and_keeps_other_files(copy, other_model):
    (copy / "notes.txt").write_text("mine")
    other_model.save(copy)
    assert fraudsieve.load(copy).version == other_model.version
    assert (copy / "notes.txt").read_text() == "mine"
    assert not (copy / "scorer" / "trees.npz").exists()


def test_a_failed_save_leaves_the_old_model_whole(copy, other_model):
    def full_disk():
        raise OSError(28, "No space left on device")

    before = contents(copy.parent)
    with pytest.raises(InputError, match="No space left"):
        replace(other_model, report=full_disk).save(copy)
    assert contents(copy.parent) == before


def test_someone_elses_files_are_not_overwritten(model, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="holds other files"):
        model.save(tmp_path)
