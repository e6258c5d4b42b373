"""What a manifest records of the options that hold a path."""

import os

from trainer.component import counting_sections, training_sections
from trainer.config import Config
from trainer.store.paths import file_name


def with_file_names(config: Config) -> Config:
    """The config with only the file's name for each URL and absolute path, which may be private.

    It is also for configs that are read, as earlier releases stored whole URLs.
    """
    given = config.given(*counting_sections(), *training_sections())
    names = {
        option.name: file_name(value)
        for option, value in given.items()
        if option.holds_path and ("://" in value or os.path.isabs(value))
    }
    return Config(config.to_dict() | names)
