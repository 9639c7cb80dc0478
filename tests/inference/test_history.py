import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wristline_inference.history import History


@given(st.lists(st.dictionaries(st.integers(0, 5), st.integers(1, 7), min_size=1), min_size=1))
def test_each_row_sees_its_own_wrists_last_rows_in_any_batches(batches):
    history, seen, count = History(4, 1), {wrist: [0] * 4 for wrist in range(6)}, 0
    for wrist in seen:
        history.reset(wrist)
    for batch in batches:
        wrists = np.repeat(list(batch), list(batch.values()))
        rows = count + 1.0 + np.arange(len(wrists))
        count += len(rows)
        for wrist, row, recent in zip(wrists, rows, history.extend(wrists, rows[:, None]), strict=True):
            seen[wrist].append(row)
            assert recent[:, 0].tolist() == seen[wrist][-4:]
