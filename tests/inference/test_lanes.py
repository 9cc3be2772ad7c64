import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import torch

from lowlight_cli.inference.lanes import in_lanes


@pytest.fixture(autouse=True)
def six_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(6)
    yield
    torch.set_num_threads(before)


@pytest.mark.parametrize(("items", "most", "each"), [(9, 4, 2), (2, 4, 3), (1, 4, 6), (9, 1, 6)])
def test_lanes_share_all_the_threads_and_give_them_back(items, most, each):
    seen = {}
    list(in_lanes(lambda item: seen.update({item: torch.get_num_threads()}), range(items), most))
    assert seen == dict.fromkeys(range(items), each)
    with ThreadPoolExecutor(1) as later:
        assert later.submit(torch.get_num_threads).result() == 6


def test_closing_drops_the_items_not_begun():
    begun = []

    def work(item):
        begun.append(item)
        threading.Event().wait(0.02)

    with closing(in_lanes(work, range(5000), 2)) as finished:
        next(finished)
    assert len(begun) < 5000
