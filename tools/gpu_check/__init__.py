"""`make gpu-check`. See CONTRIBUTING.md.

The steps need only Python's standard library, and do nothing but wait for child processes. All that
can hang or crash, PyTorch included, runs in such a child, which is killed at its time limit.
"""
