import pytest


@pytest.fixture
def user(user):
    """Someone whose agent runs the last line of its prompt in a shell."""
    user.agent('eval "$(tail -n 1 "$PROMPT")"')
    return user
