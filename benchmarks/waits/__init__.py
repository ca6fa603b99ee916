"""What people and agents wait for on a project with slow tests, against its plain build tool."""
