"""Data parallelism: each worker computes the gradient of one shard of the batch.

All workers hold the same weights and add up their gradients, so they make the same update.
threads.py does this within a process, and processes.py moves its shards to worker processes.
ranks.py does it between the processes that mpiexec launches.
"""
