"""Each CUDA kernel beside its reference, on the user's own GPU.

cases.py has the cases, checker.py runs them, child.py does so in a child process, and remembered.py
keeps the verdicts on disk.
"""
