"""What every adapter is made of: a table of watchers, and the import hook that installs it."""

from evotrace.integrations.core._adapter import Adapter, Patch
from evotrace.integrations.core._followers import Follower
from evotrace.integrations.core._hooks import BUILT_IN, hooks
from evotrace.integrations.core._patches import Patches, unrouted
from evotrace.integrations.core._watchers import CallFailed, Function, Watch, around, closing

__all__ = [
    "BUILT_IN", "Adapter", "CallFailed", "Follower", "Function", "Patch", "Patches", "Watch",
    "around", "closing", "hooks", "unrouted",
]  # fmt: skip
