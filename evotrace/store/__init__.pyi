from ._folder import prepare_store as prepare_store
from ._journal import is_being_written as is_being_written
from ._open import list_runs as list_runs
from ._open import open_run as open_run
from ._open import open_runs as open_runs
from ._open import open_source as open_source
from ._writer import RunWriter as RunWriter
