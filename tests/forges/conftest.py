import pytest


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """A live test writes to someone's real repository, so it runs only when `-m` names it."""
    live = [item for item in items if item.get_closest_marker("live")]
    if live and "live" not in config.option.markexpr:
        config.hook.pytest_deselected(items=live)
        items[:] = [item for item in items if item not in live]
