"""How long work tells its caller what is going on."""


class Progress:
    """A callback that prints nothing. The command line overrides each method."""

    def info(self, message: str) -> None:
        """Report a choice that was made, or a stage that begins."""

    def warn(self, message: str) -> None:
        """Report something that the user should look at."""

    def plan(self, steps: int) -> None:
        """Fine-tuning will take this many steps in all."""

    def step(self) -> None:
        """One of the planned steps is done."""


def rows_phrase(count: int) -> str:
    return "one row" if count == 1 else f"{count:,} rows"
