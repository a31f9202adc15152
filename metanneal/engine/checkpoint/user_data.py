"""What a checkpoint knows of the user's functions and their data."""

import sys
from typing import Any

from metanneal.digests import CODE, UserCode
from metanneal.engine.chains.chain import Chain
from metanneal.parts import clock

_PYTHON = sys.implementation.cache_tag
_SHARE_OF_TIME = 0.01


class UserData:
    """Digests from before the run. What the run itself changes, such as a counter or a cache, is not data."""

    def __init__(self, chain: Chain) -> None:
        self._roots = chain.problem, chain.settings.start
        self.digests = UserCode(*self._roots).digests
        self.exists = bool(self.digests)
        self._next_check = 0.0

    def resume(self, stored: dict[str, Any] | None) -> list[str]:
        """Return the names of what differs. Releases before 0.3 stored nothing of this."""
        if stored is None:
            return []
        has_code = stored["python"] == _PYTHON
        expected = {
            name: each for name, each in stored["digests"].items() if has_code or not name.startswith(CODE)
        }
        differing = [name for name, each in expected.items() if self.digests.get(name) != each]
        self.digests = {name: each for name, each in self.digests.items() if name in stored["digests"]}
        return differing

    def saved(self, is_last: bool) -> dict[str, Any]:
        began = clock()
        if self.digests and (is_last or began >= self._next_check):
            now = UserCode(*self._roots).digests
            self.digests = {name: each for name, each in self.digests.items() if now.get(name) == each}
            self._next_check = began + (clock() - began) / _SHARE_OF_TIME
        return {"python": _PYTHON, "digests": self.digests}
