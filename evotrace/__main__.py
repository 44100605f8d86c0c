"""``python -m evotrace``."""

import sys

if __name__ == "__main__":
    if sys.argv[1:2] == ["run"] and not sys.flags.safe_path:
        del sys.path[0]  # the modules beside the script are its own, and must not replace ours
    from evotrace.cli import main

    main(prog_name="evotrace")
