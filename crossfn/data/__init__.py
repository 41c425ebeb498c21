"""Tables, and the tasks that give their columns roles."""
