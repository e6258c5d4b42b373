"""TensorFlow Probability imports Keras, and our Keras pieces need its TensorFlow backend."""

_REMEDY = "Set KERAS_BACKEND=tensorflow before Keras or TensorFlow is imported."

try:
    import keras
except ModuleNotFoundError as error:
    if error.name not in ("jax", "torch", "openvino"):
        raise
    raise ImportError(
        f"keras.json or KERAS_BACKEND picks {error.name}, which is not installed. {_REMEDY}"
    ) from None


def require_tensorflow() -> None:
    name = keras.config.backend()
    if name != "tensorflow":
        raise RuntimeError(f"This needs Keras's tensorflow backend, not {name}. {_REMEDY}")
