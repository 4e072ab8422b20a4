"""What is determined about answers that are not unique. Each function here is a `task.Invariants`, or makes one."""
