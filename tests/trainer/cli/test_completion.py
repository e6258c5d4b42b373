import shutil
import subprocess

import pytest

from tests.trainer.command import lambert


@pytest.fixture(scope="module")
def script():
    return lambert("completion", "bash").out


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sim", ["similar"]),
        ("similar wi", ["wiki"]),
        ("similar wiki king --met", ["--metric"]),
        ("export wiki --format word", ["word2vec", "word2vec-binary"]),
        ("train wiki --warm-start wi", ["wiki"]),
        ("train wiki --min-c", ["--min-count"]),
    ],
)
def test_bash_completes_commands_flags_choices_and_paths(script, tmp_path, typed, offered):
    (tmp_path / "wiki").mkdir()
    press_tab = f"""
        COMP_WORDS=(lambert {typed}); COMP_CWORD={len(typed.split())}
        _shtab_lambert; echo "${{COMPREPLY[@]}}"
    """
    result = subprocess.run(
        "bash", input=script + press_tab, cwd=tmp_path, capture_output=True, text=True
    )
    assert sorted(word.rstrip("/") for word in result.stdout.split()) == offered


@pytest.mark.skipif(not shutil.which("zsh"), reason="zsh is not installed")
def test_zsh_accepts_its_script():
    script = lambert("completion", "zsh").out
    assert "--fold-biases" in script
    subprocess.run(["zsh", "-n"], input=script, text=True, check=True)
