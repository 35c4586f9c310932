"""A module for each command. Its ``execute(args)`` returns the text for standard output."""
