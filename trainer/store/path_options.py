"""What a manifest records of the options that hold a path. Folders and addresses may be private."""

from collections.abc import Callable

from trainer.component import counting_sections, training_sections
from trainer.config import Config
from trainer.store.paths import file_name, is_remote


def with_file_names(config: Config) -> Config:
    """The config to store, in which each path is only its file's name."""
    return _with_paths(config, file_name)


def without_urls(config: Config) -> Config:
    """A stored config as it is shown. Earlier releases stored whole URLs, signatures and all."""
    return _with_paths(config, lambda path: file_name(path) if is_remote(path) else path)


def _with_paths(config: Config, change: Callable[[str], str]) -> Config:
    given = config.given(*counting_sections(), *training_sections())
    paths = {option.name: change(value) for option, value in given.items() if option.holds_path}
    return Config(config.to_dict() | paths)
