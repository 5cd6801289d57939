"""What `delivery demo` works on: a sample project, its check, and a scripted agent."""
