"""The situations that the demo plays, a module each."""
