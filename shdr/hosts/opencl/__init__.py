"""An OpenCL 3.0 platform, which the ordinary ICD loader loads.

`icd.c` is the library that the loader sees, and `library` builds it. It passes each call on to a Python function of the
same name, in `api/`. Those have their arguments converted by `calls`, and `table` puts them in the loader's order.
"""
