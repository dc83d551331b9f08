"""From IR to the code that engines run."""
