"""`python -m ortdiag` is the program, with this Python first on its PATH."""

import os
import signal
import sys

from .errors import MachineError
from .program import environment, find_program

try:
    program = find_program()
except MachineError as error:
    print(f"ortdiag: {error}", file=sys.stderr)
    sys.exit(3)
# Python ignores this signal, and the program would inherit that.
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execve(program, ["ortdiag", *sys.argv[1:]], environment())
