"""The Cython binding of the C core, the records that it reads, and CPU and memory limits."""
