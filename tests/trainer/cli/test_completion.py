import shutil
import subprocess
import sys

import pytest

from trainer.cli.main import main


@pytest.fixture(scope="module")
def script():
    command = [sys.executable, "-m", "trainer", "completion", "bash"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("sim", ["similar"]),
        ("similar wi", ["wiki"]),
        ("similar wiki king --met", ["--metric"]),
        ("export wiki --format word", ["word2vec", "word2vec-binary"]),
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
def test_zsh_accepts_its_script(capsys):
    assert main(["completion", "zsh"]) == 0
    script = capsys.readouterr().out
    assert "--fold-biases" in script
    subprocess.run(["zsh", "-n"], input=script, text=True, check=True)
