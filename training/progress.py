"""How long work tells its caller what is going on."""


class Listener:
    """Silent. The command line overrides each method."""

    def say(self, message: str) -> None:
        """A choice that was made, or a stage that begins."""

    def warn(self, message: str) -> None:
        """Something that the user should look at."""

    def plan(self, steps: int) -> None:
        """Fine-tuning will take this many steps in all."""

    def step(self) -> None:
        """One of the planned steps is done."""
