"""Global variables: resources, built-ins, inputs and outputs, and the entry point's modes."""
