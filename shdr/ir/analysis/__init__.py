"""What can be found out about a program without running it."""
