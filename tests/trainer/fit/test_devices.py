import types

import pytest
import tensorflow as tf

from trainer.fit.distribute import devices


@pytest.mark.parametrize(
    ("file", "usable", "visible", "warnings"),
    [
        ("nvidia0", [], "0", 1),
        ("nvidia0", ["GPU:0"], "0", 0),
        ("nvidia0", [], "", 0),
        ("nvidia0", [], "-1", 0),
        ("nvidiactl", [], "0", 0),
    ],
)
def test_a_gpu_that_is_there_and_unusable_is_reported_once(
    tmp_path, monkeypatch, caplog, file, usable, visible, warnings
):
    (tmp_path / file).touch()
    signs = [sign.replace("/dev", str(tmp_path)) for sign in devices._SIGNS_OF_A_GPU[:1]]
    monkeypatch.setattr(devices, "_SIGNS_OF_A_GPU", signs)
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda kind: usable)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    devices.warn_of_idle_gpu.cache_clear()
    devices.warn_of_idle_gpu()
    devices.warn_of_idle_gpu()
    assert caplog.text.count('pip install ".[gpu]"') == warnings


def test_the_device_is_that_of_the_weights(monkeypatch):
    with tf.device("CPU"):
        assert devices.name_devices(tf.distribute.get_strategy(), tf.Variable(0.0)) == "the CPU"
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: ["first"])
    details = {"first": {"device_name": "Tesla T4"}}
    monkeypatch.setattr(tf.config.experimental, "get_device_details", details.get)
    mirrors = types.SimpleNamespace(num_replicas_in_sync=4)
    weights = types.SimpleNamespace(device="/job:localhost/replica:0/task:0/device:GPU:0")
    assert devices.name_devices(mirrors, weights) == "4 GPUs (Tesla T4)"
