import pytest

from minitransformer import UserError
from minitransformer.experiments import records
from minitransformer.runs import presets
from minitransformer.runs.folder import read_config
from tests.toys import QUICK, contents
from tests.training.test_seeds import comparison

pytestmark = pytest.mark.usefixtures("no_curves")


@pytest.mark.long
def test_an_entry_and_the_record_get_the_tasks_budget(counting, tmp_path, monkeypatch):
    monkeypatch.setitem(presets.PRESETS, "fast", presets.PRESETS["fast"].changed(QUICK))
    monkeypatch.setattr(
        records, "TASKS", {n: records.Task(str(counting), 1, n / 1e4) for n in (1, 2)}
    )
    result = records.try_for_record(1, tmp_path / "a", settings={"dropout": 0.3})
    assert [each.runs for each in result.models] == [3, 3] and "val" in result.test_set
    record, entry = (
        read_config(tmp_path / "a" / side / "seed-2")[0] for side in ("record", "entry")
    )
    assert (record.settings.dropout, entry.settings.dropout, entry.minutes) == (0.1, 0.3, 1e-4)

    against = tmp_path / "a" / "record"
    before = contents(against)
    records.try_for_record(1, tmp_path / "b", settings={}, against=against)
    assert contents(against) == before
    with pytest.raises(UserError, match="another budget"):
        records.try_for_record(2, tmp_path / "c", settings={}, against=against)
    with pytest.raises(UserError, match=r"begun with dropout=0\.3"):
        records.try_for_record(1, tmp_path / "a", settings={"dropout": 0.2})


def test_an_entry_cannot_change_the_budget(tmp_path):
    with pytest.raises(UserError, match="cannot set threads"):
        records.try_for_record("sprint", tmp_path, settings={"threads": 8})


def test_a_record_must_be_better_across_seeds():
    entries = [35, 36, 37], [30, 33, 36], [25, 26, 27]
    verdicts = [records.verdict(comparison([30, 31, 32], entry)) for entry in entries]
    assert [each.partition(":")[0] for each in verdicts] == ["A new record", *["No new record"] * 2]
    assert "within" in verdicts[1] and "-5.00" in verdicts[2]
