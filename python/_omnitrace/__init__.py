"""The parts of omnitrace that run without its native module, in programs that may never use it."""

# How `python -m omnitrace` hands its flags to the interpreter that runs the script.
FLAGS_VARIABLE = "_OMNITRACE_PYTHON_FLAGS"
