"""What the device that takes the steps can do. All that depends on it is chosen from this."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator

import tensorflow as tf
from tensorflow.python.client import device_lib
from tensorflow.python.eager import context

from trainer.counting.shards import blocks

# NVIDIA's GPUs multiply bfloat16 in hardware from this compute capability on.
_FIRST_WITH_BFLOAT16 = 8, 0


@dataclasses.dataclass(frozen=True)
class Device:
    """The device of each replica or worker. The defaults describe this process's CPU.

    Attributes:
        is_accelerator: whether it is a GPU or a TPU.
        is_remote: whether it belongs to another process, as a parameter server's worker does.
        has_bfloat16: whether that type makes its products quicker. XLA gains nothing on a CPU.
        memory: the bytes of an accelerator that TensorFlow may use, if that is known.
        name: of an accelerator that shards must be sent to. A strategy sends them itself.
    """

    is_accelerator: bool = False
    is_remote: bool = False
    has_bfloat16: bool = False
    memory: int | None = None
    name: str | None = None

    @property
    def has_kernels(self) -> bool:
        """Whether steps can call this process's compiled loops."""
        return not (self.is_accelerator or self.is_remote)

    @property
    def costs(self) -> blocks.Costs:
        """What decides the mode and the blocks."""
        if self.is_accelerator:
            return blocks.ACCELERATOR
        return blocks.REMOTE_CPU if self.is_remote else blocks.KERNELS

    @property
    def steps_per_call(self) -> int:
        """The default steps between two batch callbacks, which leave an accelerator idle."""
        return 256 if self.is_accelerator and not self.is_remote else 16


# A CPU that does all as a recent GPU would. See `standing_in`.
CPU_AS_GPU = Device(is_accelerator=True, has_bfloat16=True, memory=16 * 2**30, name="/CPU:0")

_stand_ins: list[Device] = []


@contextlib.contextmanager
def standing_in(device: Device) -> Iterator[None]:
    """Models and datasets that are made in the block take this device's path, on the real one."""
    _stand_ins.append(device)
    try:
        yield
    finally:
        _stand_ins.pop()


def current_device() -> Device:
    """The device that takes the steps under the strategy whose scope this is."""
    strategy = tf.distribute.get_strategy()
    if isinstance(strategy, tf.distribute.ParameterServerStrategy):
        return _workers_device()
    if isinstance(strategy, tf.distribute.TPUStrategy):
        return Device(is_accelerator=True, has_bfloat16=True)
    device = _stand_ins[-1] if _stand_ins else _local_device()
    return dataclasses.replace(device, name=None) if tf.distribute.has_strategy() else device


def _workers_device() -> Device:
    """TensorFlow tells the chief the types of the workers' devices, and nothing more of them."""
    specs = [tf.DeviceSpec.from_string(device.name) for device in tf.config.list_logical_devices()]
    of_workers = [spec for spec in specs if spec.job == "worker"]
    with_gpu = {spec.task for spec in of_workers if spec.device_type == "GPU"}
    return Device(is_accelerator=with_gpu == {spec.task for spec in of_workers}, is_remote=True)


def _local_device() -> Device:
    """The CPU, or what all of this process's GPUs can do."""
    gpus = tf.config.get_visible_devices("GPU")
    if not gpus:
        return Device()
    details = [tf.config.experimental.get_device_details(gpu) for gpu in gpus]
    oldest = min(detail.get("compute_capability") or (0, 0) for detail in details)
    return Device(
        is_accelerator=True,
        has_bfloat16=oldest >= _FIRST_WITH_BFLOAT16,
        memory=_least_gpu_memory(),
        name="/GPU:0",
    )


@functools.cache
def _least_gpu_memory() -> int | None:
    """No public function gives the limit. The context's config keeps the user's choice of GPUs."""
    context.ensure_initialized()
    devices = device_lib.list_local_devices(context.context().config)
    limits = [device.memory_limit for device in devices if device.device_type == "GPU"]
    return min(limits, default=0) or None
