"""Coverage-guided fuzzing of every parser in the library. Only `engine` needs atheris."""
