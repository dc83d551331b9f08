"""The lane passes: from the IR of one invocation to the steps of a gang. `pipeline` gives their order."""
