"""What checker.py is made of. judge.py runs an exercise's checks, in the process of worker.py."""
