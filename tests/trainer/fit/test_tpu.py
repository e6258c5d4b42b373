"""`--strategy tpu` without a TPU: TensorFlow's real `TPUStrategy`, given a stand-in resolver."""

import json

TPU_ONLY = {"AllToAll", "CrossReplicaSum", "TPUReplicateMetadata", "TPUReplicatedInput"}
DYNAMIC_SHAPES = {"Unique", "UniqueV2", "Where", "DynamicPartition"}

STAND_IN = """
import itertools, json, types
import tensorflow as tf
import trainer
from trainer.fit.distribute.strategies import make_strategy

calls = []

class Resolver:
    def __init__(self, tpu):
        calls.append(f"resolve {tpu}")

    def get_tpu_system_metadata(self):
        names = [f"/job:localhost/replica:0/task:0/device:TPU:{core}" for core in range(2)]
        devices = [types.SimpleNamespace(name=name) for name in names]
        return types.SimpleNamespace(
            num_cores=2, num_hosts=1, num_of_cores_per_host=2, devices=devices
        )

tf.distribute.cluster_resolver.TPUClusterResolver = Resolver
tf.config.experimental_connect_to_cluster = lambda resolver: calls.append("connect")
tf.tpu.experimental.initialize_tpu_system = lambda resolver: calls.append("initialize")
"""

# Traces what each core would run. Variables fall back to the CPU, and nothing is executed.
TRACE = """
from tensorflow.python.framework import kernels

NOT_ON_A_TPU = tf.float64.as_datatype_enum, tf.string.as_datatype_enum

def operations(nodes, library):
    for node in nodes:
        for attribute in node.attr.values():
            if attribute.func.name:
                yield from operations(library[attribute.func.name].node_def, library)
        types = [value.type for value in node.attr.values() if value.type]
        yield node.op + "".join(f" {tf.as_dtype(t).name}" for t in types if t in NOT_ON_A_TPU)

strategy, found = make_strategy("tpu"), set()
counts = trainer.load_counts(sys.argv[1]).split(0.1)[0]
for mode in ("dense", "sampled"):
    with strategy.scope():
        model = trainer.MatrixFactorization(counts, dim=8, posterior=mode == "sampled")
        model.compile()
    dataset = counts.dataset(mode=mode)
    shard = next(iter(dataset))
    shapes = tuple(tuple(tensor.shape) for tensor in tf.nest.flatten(shard))
    def loop():
        shards = itertools.repeat(shard)
        return model.runner._take_steps(model.train_step, shards, tf.constant(1), shapes)
    graph = tf.function(loop, autograph=False).get_concrete_function().graph.as_graph_def()
    library = {function.signature.name: function for function in graph.library.function}
    for nodes in [graph.node, *(function.node_def for function in library.values())]:
        found.update(operations([node for node in nodes if "_tpu_replicate" in node.attr], library))

tf.function(tf.square, jit_compile=True)(1.0)  # registers XLA's kernels
devices = {op: [k.device_type for k in kernels.get_registered_kernels_for_op(op).kernel]
           for op in [*found, "StringLower"]}
print(json.dumps([calls, type(strategy).__name__, strategy.num_replicas_in_sync, devices]))
"""

NO_TPU = """
def find_none(resolver):
    raise tf.errors.NotFoundError(None, None, "TPUs not found in the cluster.")
tf.tpu.experimental.initialize_tpu_system = find_none
from trainer.cli.main import main
sys.exit(main(sys.argv[1:]))
"""


def test_the_replicated_step_has_only_operations_that_a_tpu_supports(cluster, stored_counts):
    run = cluster.start(stored_counts, code=STAND_IN + TRACE)
    assert run.wait() == 0, run.output
    calls, name, replicas, devices = json.loads(run.output.splitlines()[-1])
    assert calls == ["resolve local", "connect", "initialize"]
    assert (name.startswith("TPUStrategy"), replicas) == (True, 2)
    assert {"ResourceGather", "ResourceScatterAdd", "MatMul", "Exp"} <= devices.keys()
    # The wheel has no TPU backend, but that takes the kernels that XLA's other backends share.
    shared = {op for op, kinds in devices.items() if {"XLA_CPU_JIT", "XLA_GPU_JIT"} <= set(kinds)}
    # StringLower is not in the step: it shows that the check can fail.
    assert devices.keys() - shared - TPU_ONLY == {"StringLower"}
    assert not devices.keys() & DYNAMIC_SHAPES


def test_a_machine_without_a_tpu_is_told_so_before_counting(cluster, corpus, tmp_path):
    command = "train", corpus, "--out", tmp_path / "model", "--strategy", "tpu"
    run = cluster.start(*command, code=STAND_IN + NO_TPU)
    assert run.wait() == 1
    assert run.output.startswith("error: TensorFlow finds no TPU")
