import logging

from sarjax import progress


def test_outside_a_terminal_only_a_long_stage_is_logged(monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    with progress.progress_bar("Quick", 3, "chip") as bar:
        bar.update(3)
    assert not caplog.messages
    monkeypatch.setattr(progress, "LONGEST_SILENCE_S", 0)
    with progress.progress_bar("Slow", 3, "chip") as bar:
        bar.update(2)
    assert any(line.startswith("Slow: 2 of 3 chips, ") for line in caplog.messages)
