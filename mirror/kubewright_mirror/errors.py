"""What goes wrong with a mirror."""


class MirrorError(Exception):
    """Its text names the cause and the remedy, and holds no secret."""


class Passing(MirrorError):
    """Worth another try, after at least `seconds`."""

    def __init__(self, message: str, seconds: float = 0) -> None:
        super().__init__(message)
        self.seconds = seconds
