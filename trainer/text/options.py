"""The options of phrases."""

from typing import Annotated

from trainer.config.options import Help, Options


class PhraseOptions(Options, frozen=True):
    """Whether runs of words become keys."""

    title = "text"

    phrases: Annotated[bool, Help("also give vectors to collocations of two to four words")] = False
