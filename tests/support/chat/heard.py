"""Reading what a stand-in was sent, in order."""

from tests.support.user import eventually


class Listener:
    """A subclass has `sent()`, a list of (where, text), and `story()`."""

    read = 0

    def hears(self, *parts, to=None):
        """The next message, which must have all these parts. So nothing else was said before it."""
        eventually(
            lambda: len(self.sent()) > self.read, lambda: f"{parts} after {self.sent()}\n{self.story()}"
        )
        where, text = self.sent()[self.read]
        self.read += 1
        assert all(part in text for part in parts), (text, self.story())
        assert to in (None, where)
        return text
