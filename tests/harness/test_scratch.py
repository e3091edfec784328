import os
import tempfile
from contextlib import ExitStack

import pytest

from lanegen.harness.scratch import scratch_folder


@pytest.mark.parametrize("step", ["mkdir", "unlink"])
def test_an_interrupt_while_the_folder_is_made_or_removed_leaves_nothing(monkeypatch, tmp_path, step):
    real = getattr(os, step)

    def interrupted(*arguments, **options):
        monkeypatch.setattr(os, step, real)
        real(*arguments, **options)
        raise KeyboardInterrupt

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(os, step, interrupted)
    with pytest.raises(KeyboardInterrupt), ExitStack() as cleanup:
        (scratch_folder(cleanup, "test") / "file").touch()
    assert list(tmp_path.iterdir()) == []
