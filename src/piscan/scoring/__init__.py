"""From sequences to calls: models, their files, the screen and the library prior."""
