"""What shows a run without judging it: printf, coverage and tracing."""
