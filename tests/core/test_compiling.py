import pytest
import tensorflow.compat.v1 as tf

from baselines_repro.core.runtime import compile_rules
from baselines_repro.core.runtime.subgraph import PURE_OPERATIONS, WRITING_OPERATIONS, NotPureError, Subgraph


@pytest.mark.parametrize(
    ("wanted", "repeats", "size", "reason"),
    [
        (None, 2000, 10**8, None),
        (None, 1999, 1, "the run is too short to repay compiling"),
        (None, 2000, 10**8 + 1, "the network is too large to gain by compiling"),
        (True, 1, 10**9, None),
        (False, 2000, 1, "as asked"),
    ],
)
def test_the_thresholds_decide_unless_the_user_does(wanted, repeats, size, reason):
    assert compile_rules.why_not_compile(wanted, compile_rules.MINIBATCHES, repeats, size) == reason


def test_a_write_becomes_an_output_and_only_where_writing_is_allowed():
    with tf.Graph().as_default(), tf.Session() as session:
        total, more = tf.Variable(0.0, use_resource=True), tf.placeholder(tf.float32, [])
        before = total.read_value()
        with tf.control_dependencies([total.assign(before + more, read_value=False)]):
            after = total.read_value()
        ends = {"more": more}, {"before": before, "after": after}, {"total": total}
        piece = Subgraph.lift(*ends, PURE_OPERATIONS | WRITING_OPERATIONS)
        outputs = piece.build({"more": tf.constant(2.0)}, {"total": tf.constant(5.0)})
        assert session.run(outputs) == {"before": 5, "after": 7, "total": 7}
        with pytest.raises(NotPureError, match="AssignVariableOp"):
            Subgraph.lift(*ends, PURE_OPERATIONS)
        with pytest.raises(NotPureError, match="AssignVariableOp"):
            Subgraph.from_description(piece.describe(), PURE_OPERATIONS)
