"""`ortdiag record` puts this folder on PYTHONPATH, so Python runs this file as it starts."""

import sys


def start() -> None:
    import ortdiag_recorder

    ortdiag_recorder.record_from_first_import()
    # The program must find the search path that it would have had.
    own_folder = __file__.rpartition("/")[0]
    sys.path[:] = [folder for folder in sys.path if folder != own_folder]


def run_hidden_file() -> None:
    """This file hides any sitecustomize of the program's own, such as Debian's."""
    import importlib.util

    this_module = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__):
        importlib.import_module(__name__)
    else:
        sys.modules[__name__] = this_module


try:
    start()
finally:
    run_hidden_file()
