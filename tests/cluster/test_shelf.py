import pytest

from delivery.cluster import protocol
from delivery.cluster.shelf import Shelf
from delivery.core.errors import DeliveryError
from delivery.workspace.git import Git
from tests.support.cluster.fleet import on_disk


def test_a_ref_that_is_gone_counts_as_removed_and_one_that_moved_stays(user):
    shelf, head = Shelf(Git(user.repo, user.env), str(on_disk(user))), user.git("rev-parse", "HEAD")
    ref = protocol.ref_of("abc/1", "turn")
    old, new = (shelf.put("abc/1", "turn", [head], note) for note in ("old", "new"))
    with pytest.raises(DeliveryError, match="Removing refs"):
        shelf.remove({ref: old})
    assert shelf.listed(["abc"]) == {ref: new}
    shelf.remove({ref: new})
    shelf.remove({ref: new})
    assert shelf.listed(["abc"]) == {}
