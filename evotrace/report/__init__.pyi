from ._comparison_files import save_comparison as save_comparison
from ._comparison_parts import comparison_summary as comparison_summary
from ._report import notebook_view as notebook_view
from ._report import render as render
from ._save import save as save
