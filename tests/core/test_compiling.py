import pytest
import tensorflow.compat.v1 as tf

from baselines_repro.core.runtime import compile_rules
from baselines_repro.core.runtime.subgraph import PURE_OPERATIONS, WRITING_OPERATIONS, NotPureError, Subgraph


@pytest.mark.parametrize(
    ("wanted", "repeats", "size", "reason"),
    [
        (None, 500, 10**8, None),
        (None, 499, 1, "the run is too short to repay compiling"),
        (None, 500, 10**8 + 1, "the network is too large to gain by compiling"),
        (True, 1, 10**9, None),
        (False, 500, 1, "as asked"),
    ],
)
def test_the_thresholds_decide_unless_the_user_does(wanted, repeats, size, reason):
    assert compile_rules.why_not_compile(wanted, compile_rules.MINIBATCHES, repeats, size) == reason


def test_a_write_is_lifted_only_where_writing_is_allowed():
    with tf.Graph().as_default():
        total, more = tf.Variable(0.0, use_resource=True), tf.placeholder(tf.float32, [])
        with tf.control_dependencies([total.assign(total.read_value() + more, read_value=False)]):
            ends = {"more": more}, {"after": total.read_value()}, {"total": total}
        piece = Subgraph.lift(*ends, PURE_OPERATIONS | WRITING_OPERATIONS)
        assert piece.written == {"total"}
        with pytest.raises(NotPureError, match="AssignVariableOp"):
            Subgraph.lift(*ends, PURE_OPERATIONS)
        with pytest.raises(NotPureError, match="AssignVariableOp"):
            Subgraph.from_description(piece.describe(), PURE_OPERATIONS)
