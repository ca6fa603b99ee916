"""The machine: our folders, the JDK and child processes."""
